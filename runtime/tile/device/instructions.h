// Chooses who defines namespace `ptx`: the real instructions, or the emulator's twins of them.
#pragma once

#include "tile/device/types.h"

#if TILE_ON_GPU
#include "tile/device/ptx/memory.h"
#include "tile/device/ptx/numbers.h"
#include "tile/device/ptx/warps.h"
#else
#include "tile/emulator/twins/entry.h"
#include "tile/emulator/twins/memory.h"
#include "tile/emulator/twins/numbers.h"
#include "tile/emulator/twins/warps.h"
#endif
