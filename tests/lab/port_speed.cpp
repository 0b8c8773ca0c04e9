// Preloaded, it stands in for a libibverbs that knows effective speeds, which no driver in the lab does. It has one
// device, mlx5_0, whose first port has 162.5 Gb/s and whose others do not tell. With PORT_SPEED_STUCK, the query never
// returns.
#include <endian.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string_view>

extern "C" {

ibv_device** ibv_get_device_list(int* /*num_devices*/) {
    static ibv_device device{};
    static std::array<ibv_device*, 2> list{&device, nullptr};
    std::string_view("mlx5_0").copy(device.name, sizeof device.name);
    return list.data();
}

void ibv_free_device_list(ibv_device** /*list*/) {}

__be64 ibv_get_device_guid(ibv_device* /*device*/) { return htobe64(0x0002C90300000001); }

ibv_context* ibv_open_device(ibv_device* device) {
    static ibv_context context{};
    context.device = device;
    return &context;
}

int ibv_close_device(ibv_context* /*context*/) { return 0; }

int ibv_query_port_speed(ibv_context* /*context*/, uint32_t port_num, uint64_t* port_speed) {
    while (std::getenv("PORT_SPEED_STUCK") != nullptr) pause();
    if (port_num != 1) return EOPNOTSUPP;
    *port_speed = 1625;
    return 0;
}
}
