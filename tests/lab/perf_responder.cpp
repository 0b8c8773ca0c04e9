// A performance agent for a RoCE port, which Soft-RoCE lacks: perf_responder DEVICE.
// It shares no code with libdiag, so that the two cannot agree on a mistake.
#include <infiniband/umad.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace {

void store(std::uint8_t* at, int bytes, std::uint64_t value) {
    for (; bytes-- > 0; value >>= 8) at[bytes] = static_cast<std::uint8_t>(value);
}

void answer(std::uint8_t* mad) {
    std::uint8_t* payload = mad + 64;
    mad[3] = 0x81;
    switch (mad[17]) {
        case 0x01:
            store(payload, 4, 0x01010200);  // both versions 1; the extended attribute
            break;
        case 0x12:
            store(payload + 4, 2, 4242);     // SymbolErrorCounter
            store(payload + 24, 4, 123456);  // PortXmitData
            break;
        case 0x1D:
            store(payload + 8, 8, 9'876'543'210);  // PortXmitData
            break;
        default: mad[5] = 0x0C;
    }
}

}  // namespace

int main(int argc, char** argv) {
    const int port = argc == 2 ? umad_open_port(argv[1], 1) : -1;
    std::array<long, 16 / sizeof(long)> methods{1L << 1};  // Get
    const int agent = port < 0 ? -1 : umad_register(port, 0x04, 1, 0, methods.data());
    if (agent < 0) return std::perror("perf_responder"), 1;
    std::puts("ready");
    std::fflush(stdout);
    for (;;) {
        std::array<std::uint64_t, 64> packet{};
        int length = 256;
        if (umad_recv(port, packet.data(), &length, 120'000) < 0) return 0;
        answer(static_cast<std::uint8_t*>(umad_get_mad(packet.data())));
        umad_get_mad_addr(packet.data())->qkey = htobe32(0x80010000);
        umad_get_mad_addr(packet.data())->hop_limit = 255;
        umad_send(port, agent, packet.data(), 256, 0, 0);
    }
}
