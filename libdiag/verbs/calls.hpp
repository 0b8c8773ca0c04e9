// Turns the results of verbs calls into owned objects, or into errors that name the step that failed.
#pragma once

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>

struct ibv_context;

namespace diag::verbs {

[[noreturn]] void fail_at(std::string_view step, int error_number);

template <class Object, class Release>
std::shared_ptr<Object> own(Object* object, Release release, std::string_view step) {
    if (object == nullptr) fail_at(step, errno);
    return {object, release};
}

// Verbs return an errno value, and the connection manager -1.
void check(int status, std::string_view step);

std::shared_ptr<ibv_context> open_device(const std::string& name);

}  // namespace diag::verbs
