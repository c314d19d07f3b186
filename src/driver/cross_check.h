// Checks the candidates that tuning will time against the interpreter, at sizes that it can afford.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/inputs.h"
#include "driver/session.h"
#include "tile/launch/tuning/trials.h"

namespace tile {

/// A variant in a session's plan. Its instance is given by number, which the session's outline shares.
struct Entrant {
  int instance = 0;
  const plan::Variant* variant = nullptr;
};

struct CrossCheck {
  std::map<const plan::Variant*, std::string> errors;
  std::string sizes;    ///< Those that were made smaller, such as "M=272 N=272".
  std::string skipped;  ///< Why nothing was checked, if so.
};

/// Runs each entrant on `inputs`, halving their sizes until the interpreter can manage, as far as all entrants still
/// take them. The session has compiled the entrants.
Status cross_check(Unit& unit, Session& session, const Inputs& inputs, const Filling& filling,
                   const std::vector<Entrant>& entrants, const tuning::Progress& progress, CrossCheck& result);

}  // namespace tile
