#pragma once

#include <stdexcept>

namespace sphere {

/// A failure with a message for the user. The C interface turns it into an error value.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace sphere
