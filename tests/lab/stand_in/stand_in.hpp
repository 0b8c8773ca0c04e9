// What the parts of the stand-in host share.
#pragma once

namespace stand_in {

unsigned setting(const char* name, unsigned fallback);

// The digits at the end of STAND_IN_HOST.
unsigned host_number();

// From the first call on, this thread's monotonic clock moves only by these calls, so a busy machine changes no figure.
void pass_time(double nanoseconds);
void use_real_time();

}  // namespace stand_in
