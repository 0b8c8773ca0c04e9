// Gives the process a name, an address on loopback and a clock of its own, so that many hosts fit on one machine.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <optional>
#include <string>

#include "stand_in.hpp"

namespace {

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string own_name() {
    const char* name = std::getenv("STAND_IN_HOST");
    return name == nullptr ? "gpu00" : name;
}

unsigned number_in(const std::string& name) {
    return static_cast<unsigned>(std::stoul("0" + name.substr(name.find_last_not_of("0123456789") + 1)));
}

// 127.0.1.N
in_addr address_of(unsigned host) { return {htonl(0x7F000100 + host)}; }

std::optional<double>& own_clock() {
    thread_local std::optional<double> nanoseconds;
    return nanoseconds;
}

}  // namespace

unsigned stand_in::setting(const char* name, unsigned fallback) {
    const char* text = std::getenv(name);
    return text == nullptr ? fallback : static_cast<unsigned>(std::stoul(text));
}

unsigned stand_in::host_number() { return number_in(own_name()); }

void stand_in::pass_time(double nanoseconds) {
    timespec now{};
    if (!own_clock()) clock_gettime(CLOCK_MONOTONIC, &now);
    own_clock() =
        own_clock().value_or((1e9 * static_cast<double>(now.tv_sec)) + static_cast<double>(now.tv_nsec)) + nanoseconds;
}

void stand_in::use_real_time() { own_clock().reset(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
    static auto* const real_clock = real(clock_gettime, "clock_gettime");
    const std::optional<double> own = own_clock();
    if (clock != CLOCK_MONOTONIC || !own) return real_clock(clock, now);

    const auto nanoseconds = static_cast<long>(*own);
    *now = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    return 0;
}

int gethostname(char* name, size_t size) noexcept {
    return std::snprintf(name, size, "%s", own_name().c_str()) < 0 ? -1 : 0;
}

int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
    const std::string address = "127.0.1." + std::to_string(number_in(name == nullptr ? own_name() : name));
    return real(getaddrinfo, "getaddrinfo")(address.c_str(), service, hints, found);
}

int bind(int fd, const sockaddr* address, socklen_t size) noexcept {
    if (address->sa_family == AF_INET6) {
        errno = EADDRNOTAVAIL;
        return -1;
    }
    if (address->sa_family != AF_INET) return static_cast<int>(syscall(SYS_bind, fd, address, size));

    sockaddr_in own{};
    std::memcpy(&own, address, sizeof own);
    own.sin_addr = address_of(stand_in::host_number());
    return static_cast<int>(syscall(SYS_bind, fd, &own, sizeof own));
}

int connect(int fd, const sockaddr* address, socklen_t size) {
    const sockaddr_in own{AF_INET, 0, {}, {}};
    if (address->sa_family == AF_INET && bind(fd, reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0) return -1;
    return static_cast<int>(syscall(SYS_connect, fd, address, size));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
