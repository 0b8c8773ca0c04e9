#include "query/cable/registers.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "mad/perf.hpp"
#include "mad/smp.hpp"
#include "model/panel.hpp"
#include "query/cable/chassis.hpp"

namespace diag {
namespace {

using namespace layout;
using Block = RegisterBlock;

constexpr std::uint64_t osfp = 8;  // as PDDR numbers the forms of a module

std::string reason_in(Bytes page) {
    const Bytes message = part_of(page, pddr_troubleshooting_page::status_message);
    const std::string words = padded_text({message.begin(), std::ranges::find(message, 0)});
    const std::uint64_t code = get(page, pddr_troubleshooting_page::status_opcode) & 0xFFFF;
    return words.empty() && code != 0 ? fmt::format("status {}", code) : words;
}

// The lanes on which a port receives, in their module. None if the answer makes no sense.
std::vector<unsigned> decode_lane_map(Bytes map) {
    const std::uint64_t width = get(map, pmlp_reg::width);
    const Field lane = get(map, pmlp_reg::rxtx) != 0 ? lane_2_module_mapping::rx_lane : lane_2_module_mapping::tx_lane;

    std::set<unsigned> lanes;
    for (std::size_t at = 0; at < std::min<std::uint64_t>(width, 8); ++at)
        lanes.insert(get_as<unsigned>(map.subspan((pmlp_reg::lane_module_mapping.offset / 8U) + (4 * at)), lane));
    if (lanes.size() != width || (width != 0 && *lanes.rbegin() >= 8)) return {};
    return {lanes.begin(), lanes.end()};
}

class NodeReader {
public:
    NodeReader(Engine& engine, const Node& node, const Address& address, RegisterAccess& registers)
        : engine_(engine), node_(node), address_(address), registers_(registers), by_ib_number_(node.is_switch()) {}

    Task<CableEnd> read_end(PortNumber number) {
        CableEnd end{node_.guid(), "", number};
        const bool is_linked = node_.ports[number].is_linked();
        auto state = co_await read_page(number, is_linked ? 0 : 1);
        // Older firmware knows a port only by the ASIC's own number for it.
        if (!state && state.error().cause == Cause::refused && by_ib_number_ && !has_answered_) {
            has_answered_ = true;  // once is enough
            co_await learn_local_ports(std::nullopt);
            by_ib_number_ = local_ports_.empty();
            if (!by_ib_number_) state = co_await read_page(number, is_linked ? 0 : 1);
        }
        note(end, state);
        if (state) {
            has_answered_ = true;
            const Bytes page = part_of(state->bytes, pddr_reg::page_data);
            if (is_linked) end.fec = get_as<unsigned>(page, pddr_operation_info_page::fec_mode_active);
            if (!is_linked) end.down_reason = reason_in(page);
        }

        auto module = co_await read_page(number, 3, offers_microwatts_);
        if (!module && module.error().cause == Cause::refused && offers_microwatts_) {
            module = co_await read_page(number, 3);
            offers_microwatts_ = !module;
        }
        note(end, module);
        if (module) {
            const Bytes page = part_of(module->bytes, pddr_reg::page_data);
            end.module = decode_module_page(page);
            co_await keep_own_lanes(*end.module, number, get(page, pddr_module_info::cable_identifier) == osfp);
        }

        // Older firmware lacks this page, and is asked only once.
        if (state && tells_why_down_) {
            const auto down = co_await read_page(number, 6);
            tells_why_down_ = static_cast<bool>(down);
            if (down)
                end.last_down = get_as<unsigned>(part_of(down->bytes, pddr_reg::page_data),
                                                 pddr_link_down_info_page::local_reason_opcode);
        }
        if (!is_linked) co_return end;

        Block index = index_of(number);
        index.write(ppcnt_reg::grp, 0x16);
        index.write(ppcnt_plane_ind, plane_at(number));
        const auto counters = co_await registers_.read(Register::ppcnt, index);
        note(end, counters);
        if (counters) end.ber = decode_statistics(part_of(counters->bytes, ppcnt_reg::counter_set));
        co_return end;
    }

    // False if the node has no FEC counters, so that its other ports need not be asked.
    Task<bool> read_fec_counters(CableEnd& end) {
        if (!perf_) {
            const auto capabilities = co_await read_perf_capabilities(engine_, address_, engine_.options().timeout);
            if (!capabilities) co_return false;
            perf_ = *capabilities;
        }

        bool is_reed_solomon = false;
        if (perf_->has_reed_solomon_counters()) {
            const auto extended =
                co_await smp_get<PortInfoExtended>(engine_, address_, end.port, engine_.options().timeout);
            if (!extended) co_return false;
            is_reed_solomon = extended->runs_reed_solomon();
        }

        Request request{.to = address_,
                        .mad_class = MadClass::performance,
                        .attribute = {0x1F, "PortExtendedSpeedsCounters"},
                        .time_limit = engine_.options().timeout};
        put(request.payload, port_select_field, end.port);
        const Result<Reply> reply = co_await engine_.ask(request);
        if (!reply) co_return false;

        const auto sum = [&](unsigned first) {
            std::uint64_t total = 0;
            for (unsigned lane = 0; lane < (is_reed_solomon ? 1U : 12U); ++lane)
                total += get(reply->payload(), octets(first + (4 * lane), 4));
            return total;
        };
        end.corrected_blocks = sum(is_reed_solomon ? 140 : 44);
        end.uncorrectable_blocks = sum(is_reed_solomon ? 144 : 92);
        co_return true;
    }

private:
    // From 1, for a plane of an adapter's port. Its firmware calls that whole port 1.
    [[nodiscard]] unsigned plane_at(PortNumber number) const {
        return node_.planes_of(number).size() > 1 ? ((number - 1U) % 4) + 1 : 0;
    }

    // Port 0 is refused, where a guess would read another port's cable.
    [[nodiscard]] unsigned local_port_of(PortNumber number) const {
        if (!node_.is_switch()) return plane_at(number) != 0 ? 1 : number;
        const auto local = local_ports_.find(number);
        return local == local_ports_.end() ? 0 : local->second;
    }

    [[nodiscard]] Block index_of(PortNumber number) const {
        return index_for(by_ib_number_ ? number : local_port_of(number), by_ib_number_);
    }

    static Block index_for(unsigned port, bool is_ib_number) {
        Block index;
        index.write(pddr_reg::local_port, port & 0xFF);
        index.write(pddr_reg::lp_msb, port >> 8);
        index.write(pddr_reg::pnat, is_ib_number ? 1 : 0);
        return index;
    }

    Task<Result<Block>> read_page(PortNumber number, unsigned page, bool in_microwatts = false) {
        Block index = index_of(number);
        index.write(pddr_plane_ind, plane_at(number));
        index.write(pddr_reg::page_select, page);
        index.write(pddr_reg::module_info_ext, in_microwatts ? 1 : 0);
        return registers_.read(Register::pddr, index);
    }

    // Goes on where it has stopped before, until it knows `wanted`, or else all.
    Task<> learn_local_ports(std::optional<PortNumber> wanted) {
        const unsigned last = std::max(130U, (2U * node_.port_count()) + 2);
        const auto is_done = [&] {
            return wanted ? local_ports_.contains(*wanted) : local_ports_.size() == node_.port_count();
        };

        for (; next_local_ <= last && !is_done(); ++next_local_) {
            const auto answer = co_await registers_.read(Register::plib, index_for(next_local_, false));
            const unsigned number = answer ? answer->read<unsigned>(plib_reg::ib_port) : 0;
            if (number != 0 && number <= node_.port_count()) local_ports_.emplace(number, next_local_);
            if (!answer && answer.error().cause != Cause::refused) next_local_ = last;
        }
    }

    // An adapter has its module to itself. A switch is asked which lanes are the port's, and else its model tells.
    Task<> keep_own_lanes(Module& module, PortNumber number, bool is_osfp) {
        Module lit = module;
        drop_unused_lanes(lit);
        if (node_.is_switch() && !lit.lanes.empty()) {
            co_await learn_local_ports(number);

            std::vector<unsigned> lanes;
            if (local_port_of(number) != 0) {
                const auto map = co_await registers_.read(Register::pmlp, index_for(local_port_of(number), false));
                if (map) lanes = decode_lane_map(map->bytes);
            }
            keep_lanes(module, lanes.empty() ? module_lanes_of(node_, number, is_osfp) : lanes);
        }
        drop_unused_lanes(module);
    }

    static void note(CableEnd& end, const Result<Block>& outcome) {
        if (outcome || (end.unread && end.unread->cause != Cause::unsupported)) return;
        end.unread = outcome.error();
        if (end.unread->cause == Cause::refused) end.unread->cause = Cause::unsupported;
    }

    Engine& engine_;
    const Node& node_;
    Address address_;
    RegisterAccess& registers_;
    bool by_ib_number_;
    bool has_answered_ = false;
    bool offers_microwatts_ = true;
    bool tells_why_down_ = true;
    std::map<unsigned, unsigned> local_ports_;
    unsigned next_local_ = 1;
    std::optional<PerfCapabilities> perf_;
};

}  // namespace

Task<> read_cables_of(Engine& engine, const Node& node, std::vector<PortNumber> ports, Address address,
                      std::uint64_t key, CableSurvey& survey) {
    RegisterAccess registers(engine, address, key);
    const std::optional<Error> refusal = co_await registers.refusal(node.info);
    std::optional<Asic> asic = identity_in(registers.general_info(), node.guid());
    if (!refusal) asic = co_await read_identity(registers, node.guid());
    if (!refusal && node.is_switch() && !ports.empty()) co_await read_health(registers, node, *asic);
    if (asic) survey.asics.push_back(std::move(*asic));

    NodeReader reader(engine, node, address, registers);
    bool may_count = refusal && refusal->cause == Cause::unsupported;
    for (const PortNumber number : ports) {
        CableEnd end{.node_guid = node.guid(), .port = number, .unread = refusal};
        if (!refusal) end = co_await reader.read_end(number);
        if (may_count && node.ports[number].is_linked() && node.ports[number].rate.speed >= Speed::fdr)
            may_count = co_await reader.read_fec_counters(end);
        survey.ends.push_back(std::move(end));
    }
}

Module decode_module_page(Bytes page) {
    using namespace pddr_module_info;
    const std::uint64_t type = get(page, cable_type);
    Module module{type <= 4 ? static_cast<Module::Kind>(type) : Module::Kind::unknown,
                  padded_text(part_of(page, vendor_name)), padded_text(part_of(page, vendor_pn)),
                  padded_text(part_of(page, vendor_sn))};
    if (module.kind == Module::Kind::unplugged) return {module.kind};
    const std::uint64_t form = get(page, cable_identifier);
    const double length = (form >= 5 && form <= 8) || form == 10 ? cmis_length(get(page, cable_length))
                                                                 : static_cast<double>(get(page, cable_length));
    if (length != 0 && module.kind != Module::Kind::optical) module.length_m = length;
    if (module.kind == Module::Kind::copper) return module;

    // Lanes, and a high limit and its low one, follow each other.
    const auto next = [](Field field, unsigned step) {
        return Field{static_cast<std::uint16_t>(field.offset + (16 * step)), 16};
    };
    const auto number = [&](Field field) { return static_cast<double>(get(page, field)); };
    const auto signed_number = [&](Field field) { return static_cast<double>(get_as<std::int16_t>(page, field)); };
    const auto bounds = [&](Field high, const auto& convert) {
        return number(high) == 0 && number(next(high, 1)) == 0 ? Bounds{}
                                                               : Bounds{convert(next(high, 1)), convert(high)};
    };
    // Firmware without the microwatt mode silently answers in dBm. No module's light is so weak in
    // microwatts, and the limits are larger still.
    module.in_whole_dbm = signed_number(rx_power_high_th) <= 30 && signed_number(tx_power_high_th) <= 30;
    for (unsigned lane = 0; lane < 8; ++lane)
        module.in_whole_dbm &=
            signed_number(next(rx_power_lane0, lane)) <= 30 && signed_number(next(tx_power_lane0, lane)) <= 30;

    const auto power = [&](Field field) {
        return module.in_whole_dbm ? std::pow(10, std::max(signed_number(field), -40.0) / 10) : number(field) / 1000;
    };
    const auto bias = [&](Field field) { return number(field) * (1U << get(page, tx_bias_scaling_factor)) / 500; };
    const auto celsius = [&](Field field) { return signed_number(field) / 256; };
    const auto volts = [&](Field field) { return number(field) / 10'000; };

    // Older firmware leaves the mask of monitors empty. No working module has a supply of 0.
    const std::uint64_t mask = get(page, monitor_cap_mask);
    const auto measured = [&](unsigned bit, double value) {
        return (mask == 0 ? number(voltage) != 0 : (mask >> bit & 1) != 0) ? std::optional(value) : std::nullopt;
    };
    module.celsius = measured(0, celsius(temperature));
    module.volts = measured(1, volts(voltage));
    for (unsigned lane = 0; lane < 8; ++lane)
        module.lanes.push_back({measured(3, power(next(rx_power_lane0, lane))),
                                measured(2, power(next(tx_power_lane0, lane))),
                                measured(4, bias(next(tx_bias_lane0, lane)))});

    module.celsius_bounds = bounds(temperature_high_th, celsius);
    module.volts_bounds = bounds(voltage_high_th, volts);
    module.receive_bounds = bounds(rx_power_high_th, power);
    module.transmit_bounds = bounds(tx_power_high_th, power);
    module.bias_bounds = bounds(tx_bias_high_th, bias);
    return module;
}

BitErrorRates decode_statistics(Bytes counters) {
    using namespace phys_layer_stat_cntrs;
    const auto rate = [&](Field coefficient, Field magnitude) -> std::optional<double> {
        if (get(counters, magnitude) == 0) return std::nullopt;
        return get(counters, magnitude) == 255
                   ? 0
                   : static_cast<double>(get(counters, coefficient)) / std::pow(10, get(counters, magnitude));
    };
    return {rate(raw_ber_coef, raw_ber_magnitude), rate(effective_ber_coef, effective_ber_magnitude),
            rate(symbol_fec_ber_coef, symbol_ber_magnitude)};
}

}  // namespace diag
