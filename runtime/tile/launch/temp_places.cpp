// Places a variant's temps in one piece of workspace.
#include "tile/launch/temp_places.h"

#include <algorithm>

namespace tile {
namespace {

void find_lifetimes(const plan::Variant& variant, const BoundArguments& bound, TempPlace* places) {
  const size_t first_temp = bound.signature().params.size();
  const auto extend = [&](size_t temp, size_t step) {
    places[temp].first_step = std::min(places[temp].first_step, step);
    places[temp].last_step = step;
  };
  for (size_t temp = 0; temp < variant.temps.size(); ++temp) {
    places[temp].first_step = variant.temps[temp].zeroed ? 0 : variant.steps.size();
    places[temp].last_step = 0;
  }
  for (size_t step = 0; step < variant.steps.size(); ++step) {
    const auto* call = std::get_if<plan::CallStep>(&variant.steps[step]);
    if (call == nullptr) {
      for (size_t temp = 0; temp < variant.temps.size(); ++temp) extend(temp, step);
      continue;
    }
    if (!bound.holds(call->condition)) continue;
    for (const plan::CallArgument& argument : call->arguments) {
      if (argument.param >= static_cast<int>(first_temp)) extend(argument.param - first_temp, step);
    }
  }
}

bool collide(const TempPlace& a, const TempPlace& b) {
  return a.first_step <= b.last_step && b.first_step <= a.last_step && a.offset < b.offset + b.bytes &&
         b.offset < a.offset + a.bytes;
}

}  // namespace

size_t place_temps(const plan::Variant& variant, const BoundArguments& bound, TempPlace* places) {
  find_lifetimes(variant, bound, places);
  size_t total = 0;
  for (TempPlace* place = places; place != places + variant.temps.size(); ++place) {
    place->offset = 0;
    if (place->first_step == variant.steps.size()) continue;  // No step that runs will use it.
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (const TempPlace* other = places; other != place; ++other) {
        if (!collide(*place, *other)) continue;
        place->offset = other->offset + other->bytes;
        has_moved = true;
      }
    }
    total = std::max(total, place->offset + place->bytes);
  }
  return total;
}

}  // namespace tile
