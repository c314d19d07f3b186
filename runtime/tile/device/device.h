// The device primitives: all that generated kernels include.
//
// The files beside this one are written once, over the instructions of namespace `ptx`. A CUDA compiler gets those from
// ptx/, and a host compiler gets their twins from the emulator. No system header is used, so NVRTC can compile it all.
#pragma once

#include "tile/device/arithmetic.h"
#include "tile/device/atomics.h"
#include "tile/device/convert.h"
#include "tile/device/debug.h"
#include "tile/device/global_memory.h"
#include "tile/device/math.h"
#include "tile/device/registers.h"
#include "tile/device/shared_memory.h"
#include "tile/device/tensor_cores.h"
#include "tile/device/threads.h"
#include "tile/device/types.h"

#if TILE_HAS_WARPGROUPS
#include "tile/device/channel.h"
#include "tile/device/hopper.h"
#endif

namespace dev = tile::device;
