#include "core/error.hpp"

#include <cerrno>
#include <system_error>

namespace diag {

std::string_view v1::name_of(Cause cause) {
    switch (cause) {
        case Cause::usage: return "usage";
        case Cause::bad_input: return "bad_input";
        case Cause::not_found: return "not_found";
        case Cause::no_access: return "no_access";
        case Cause::unsupported: return "unsupported";
        case Cause::port_down: return "port_down";
        case Cause::timeout: return "timeout";
        case Cause::deadline: return "deadline";
        case Cause::refused: return "refused";
        case Cause::bad_reply: return "bad_reply";
        case Cause::inconsistent: return "inconsistent";
        case Cause::busy: return "busy";
        case Cause::io: break;
    }
    return "io";
}

Error Error::in(std::string_view context) const { return {cause, std::string(context) + ": " + message, hint}; }

Error Error::with_hint(Hint next_step) const { return {cause, message, std::move(next_step)}; }

std::string Error::text() const {
    return hint.empty() ? message : message + (message.ends_with('?') ? " " : ". ") + hint.text;
}

Error system_error(std::string_view subject, int error_number) {
    Cause cause = Cause::io;
    if (error_number == ENOENT) cause = Cause::not_found;
    if (error_number == EACCES || error_number == EPERM) cause = Cause::no_access;
    return Error{cause, std::generic_category().message(error_number)}.in(subject);
}

void fail(Error error) { throw ThrownError(std::move(error)); }

}  // namespace diag
