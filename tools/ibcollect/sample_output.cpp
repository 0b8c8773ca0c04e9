#include "ibcollect/sample_output.hpp"

#include "render/csv.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

Record record_of(const PortSample& port, const Totals& totals) {
    const bool answered = port.outcome == PortSample::Outcome::read;
    Record record = diag::record_of(port.id, port.facts) + diag::record_of(port.rate) +
                    Record{{"up", port.up}, {"answered", answered}};
    if (!answered) return record;

    Record standard_totals;
    Value::List reset;
    for (const CounterSpec& spec : all_counters()) {
        if (const auto total = totals.standard[spec.id])
            standard_totals.push_back({std::string(spec.name), total->raw});
        if (totals.reset[static_cast<std::size_t>(spec.id)]) reset.emplace_back(spec.name);
    }

    Record driver;
    for (const auto& [name, value] : port.driver) driver.push_back({name, value});
    return std::move(record) + diag::record_of(port.counters) +
           Record{{"reset", std::move(reset)},
                  {"totals", std::move(standard_totals)},
                  {"driver_counters", driver.empty() ? Value() : Value(std::move(driver))}};
}

}  // namespace

void write_sample_json(Tool& tool, const Sample& sample, const Recorder::Booked& booked, bool one_line) {
    tool.add("time", sample.time);
    tool.add("topology_time", sample.topology_time);
    tool.add("duration_seconds", static_cast<double>(sample.duration.count()) / 1000);
    tool.add("fabrics", booked.fabric_names.empty() ? Value() : Value::list_of(booked.fabric_names));
    tool.add("vanished", Value::list_of(booked.vanished, [](const Vanished& port) {
                 return diag::record_of(port.id, port.facts) + Record{{"since", port.since}};
             }));
    tool.flush_json(one_line, LongList{"ports", sample.ports.size(), [&](std::size_t at) {
                                           const PortSample& port = sample.ports[at];
                                           return record_of(port, booked.totals[at]) +
                                                  Record{{"fabric", port.id.is_local()
                                                                        ? Value()
                                                                        : Value(booked.fabric_names.at(port.subnet))}};
                                       }});
}

std::string sample_csv_heading() {
    return "time,host,device,guid,port,name,source,counter,value,total,saturated,reset\n";
}

void write_sample_csv(const Tool& tool, const Sample& sample, const std::vector<Totals>& totals) {
    for (std::size_t at = 0; at < sample.ports.size(); ++at) {
        const PortSample& port = sample.ports[at];
        const Totals& total = totals[at];
        std::string place = csv_line(
            {sample.time, port.id.host, port.id.device, unless_zero(port.facts.guid), port.id.number, port.facts.name});
        place.back() = ',';

        for (const CounterSpec& spec : all_counters()) {
            const auto reading = port.counters[spec.id];
            if (!reading) continue;
            const auto sum = total.standard[spec.id];
            tool.write(place + csv_line({"standard", spec.name, reading->value(), sum ? Value(sum->raw) : Value(),
                                         reading->saturated(), total.reset.test(static_cast<std::size_t>(spec.id))}));
        }

        for (std::size_t index = 0; index < total.driver.size(); ++index) {
            tool.write(
                place +
                csv_line({"driver", port.driver[index].name, port.driver[index].value, total.driver[index], {}, {}}));
        }
    }
}

}  // namespace diag::cli
