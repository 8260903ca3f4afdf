// What Lockstep throws. A message names the call, the values and the way out.
#pragma once

#include <stdexcept>

namespace lockstep {

/// The base of every exception of ours. After any of them but a lost GPU context, the program can go on.
class error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
  ~error() override;
};

/// An argument of the right type with a value that cannot work: shapes that do not match, an impossible size.
class value_error : public error {
public:
  using error::error;
};

/// An operation that is not defined for an element type.
class type_error : public error {
public:
  using error::error;
};

/// An index or an axis out of range.
class index_error : public error {
public:
  using error::error;
};

/// A number that does not fit the element type that it meets.
class overflow_error : public error {
public:
  using error::error;
};

/// The device has no room. Nothing was half applied: free something and try again.
class out_of_memory : public error {
public:
  using error::error;
};

/// A device is unknown or absent, or its driver reported a failure.
class device_error : public error {
public:
  using error::error;
};

/// A kernel failed a `check`, or its threads did not all reach a warp operation.
class kernel_error : public error {
public:
  using error::error;
};

/// A compiler refused the source.
class compile_error : public error {
public:
  using error::error;
};

/// The compiler that a device needs is not installed.
class missing_compiler : public compile_error {
public:
  using compile_error::compile_error;
};

/// A fault in Lockstep itself.
class internal_error : public error {
public:
  using error::error;
};

}  // namespace lockstep
