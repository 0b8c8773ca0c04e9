// Uses separate objects of the library from several threads at once. ctest runs it under ThreadSanitizer.
// Usage: thread_test SAVED-FABRIC
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>

#include "checks/diagnosis.hpp"
#include "diag/checkup.hpp"
#include "render/page/html_page.hpp"
#include "scripted.hpp"
#include "store/history.hpp"
#include "store/recorder.hpp"
#include "workflows/sampler.hpp"
#include "workflows/survey.hpp"

namespace diag::test {
namespace {

void require(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(what);
}

void make_sysfs(const std::filesystem::path& root) {
    for (const char* device : {"mlx5_0", "mlx5_1"}) {
        const std::filesystem::path port = root / "class/infiniband" / device / "ports/1";
        std::filesystem::create_directories(port / "counters");
        std::ofstream(port / "state") << "4: ACTIVE";
        std::ofstream(port / "link_layer") << "InfiniBand";
        std::ofstream(port / "lid") << "0x1";
        std::ofstream(port / "counters/symbol_error") << "7";
    }
    const std::filesystem::path umad = root / "class/infiniband_mad/umad0";
    std::filesystem::create_directories(umad);
    std::ofstream(umad / "ibdev") << "mlx5_0";
    std::ofstream(umad / "port") << "1";
}

void use_public_interface(const std::string& root, const std::string& file, const Fabric& shared) {
    require(list_ports(root).size() == 2, "the ports are listed");
    Connection connection("mlx5_1", 1, root);
    require(connection.read_counters().at(0).value == 7, "the counters are read from sysfs");
    require(!connection.has_smi() && connection.resolve().lid == 1, "the port is described");
    Checkup::take(connection, Checkup::Scope::host, milliseconds(1)).save(file);
    require(!Checkup::load(file).run_checks().checked.empty(), "the host is checked");
    shared.save(file);
    require(Fabric::load(file).nodes().size() == shared.nodes().size(), "the fabric is saved");
    require(!Checkup::of(shared).run_checks().checked.empty(), "the fabric is checked");
}

// No simulator takes MADs from several threads, so each has a scripted fabric.
void use_engine_and_history(const std::string& root, const std::string& file) {
    FakeFabric fabric;
    fabric.add(NodeType::adapter, 1, "here");
    fabric.link({0, 1}, {fabric.add(NodeType::switch_node, 4, "switch"), 1});
    Sysfs sysfs({.root = root});
    PortAccess access{sysfs};
    access.transport = [&](const LocalPort&) {
        auto wire = std::make_unique<ScriptedTransport>();
        wire->script = [&](const Sent& sent) { return is_smp(sent.mad_class()) ? fabric(sent) : answer(sent); };
        return wire;
    };
    const Snapshot snapshot = survey(access, {.window = milliseconds(1)}).or_throw();
    require(snapshot.fabrics.at(0).topology.nodes.size() == 2, "the fabric is walked");
    require(html_page({snapshot, diagnose(snapshot), "", ""}).find(R"("switch",1)") != std::string::npos,
            "the page is made");

    const NameMap names;
    Sampler sampler(access, names, {.local = {{"host"}}, .subnets = {WatchOptions()}});
    Recorder::open(file, Recorder::Keep::history).or_throw().record(sampler.take()).or_throw().stored.or_throw();
    require(History::open(file, {}).or_throw().ports().size() == 4, "the sample is stored");
}

void run(const std::string& root, const std::string& saved_fabric) {
    make_sysfs(root);
    const Fabric shared = Fabric::load(saved_fabric);
    std::vector<std::future<void>> threads;
    for (int thread = 0; thread < 4; ++thread) {
        threads.push_back(std::async(std::launch::async, [&, file = root + "/" + std::to_string(thread)] {
            for (int round = 0; round < 5; ++round) {
                use_public_interface(root, file + ".json", shared);
                use_engine_and_history(root, file + ".db");
            }
        }));
    }
    for (std::future<void>& thread : threads) thread.get();
}

}  // namespace
}  // namespace diag::test

int main(int argc, char** argv) {
    std::string root = std::filesystem::temp_directory_path() / "threads-XXXXXX";
    if (argc != 2 || mkdtemp(root.data()) == nullptr) return 2;
    int status = 0;
    try {
        diag::test::run(root, argv[1]);
    } catch (const std::exception& error) {
        std::cerr << "failed: " << error.what() << '\n';
        status = 1;
    }
    std::filesystem::remove_all(root);
    return status;
}
