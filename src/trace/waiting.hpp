// The library's side of `wait_hooks`. Under the recorder's lock, these do nothing.
#pragma once

namespace lockstep::arrays {

/// Lives for as long as this thread waits.
class waiting {
public:
  waiting() noexcept;
  waiting(const waiting&) = delete;
  waiting& operator=(const waiting&) = delete;
  ~waiting();

private:
  bool announced_;
  void* begun_;
};

/// A place at which a long call may be given up.
void allow_interruption();

}  // namespace lockstep::arrays
