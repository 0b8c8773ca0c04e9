#include "support.hpp"

#include <filesystem>
#include <fstream>
#include <map>

namespace diag::test {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

Tree::Tree() : root_(std::filesystem::temp_directory_path() / "diag-test-XXXXXX") {
    REQUIRE(mkdtemp(root_.data()) != nullptr);
}

Tree::~Tree() { std::filesystem::remove_all(root_); }

void Tree::write(const std::string& path, const std::string& content) const {
    const std::filesystem::path file = root_ + "/" + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << content;
}

void Tree::add_port(const std::string& device, int port, const Files& changes) const {
    std::map<std::string, std::string> files{{"../../node_type", "1: CA"},
                                             {"state", "4: ACTIVE"},
                                             {"phys_state", "5: LinkUp"},
                                             {"link_layer", "InfiniBand"},
                                             {"rate", "200 Gb/sec (4X HDR)"},
                                             {"lid", "0x7"},
                                             {"sm_lid", "0x1"},
                                             {"cap_mask", "0xa651e848"},
                                             {"pkeys/0", "0xffff"},
                                             {"gids/0", "fe80:0000:0000:0000:0002:c903:0000:0001"}};
    for (const auto& [name, content] : changes) files[name] = content;
    const std::string directory = "class/infiniband/" + device + "/ports/" + std::to_string(port) + "/";
    std::filesystem::create_directories(root_ + "/" + directory);
    for (const auto& [name, content] : files) {
        if (!content.empty()) write(directory + name, content + "\n");
    }
}

void Tree::add_umad(int index, const std::string& device, int port) const {
    const std::string directory = "class/infiniband_mad/umad" + std::to_string(index);
    write(directory + "/ibdev", device + "\n");
    write(directory + "/port", std::to_string(port) + "\n");
}

std::string Random::bytes(std::size_t most) {
    std::string text(below(most + 1), '\0');
    for (char& c : text) c = static_cast<char>(bits());
    return text;
}

std::string Random::mutate(std::string text) {
    for (std::size_t changes = 1 + below(3); changes > 0 && !text.empty(); --changes) {
        const std::size_t at = below(text.size());
        switch (below(4)) {
            case 0: text[at] = static_cast<char>(bits()); break;
            case 1: text[at] = text[below(text.size())]; break;
            case 2: text.erase(at, below(40)); break;
            default: text.insert(at, text.substr(below(text.size()), below(40)));
        }
    }
    return text;
}

}  // namespace diag::test
