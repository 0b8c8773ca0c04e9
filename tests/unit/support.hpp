// What the unit tests share: file trees, seeded randomness, and checks on results.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "catch.hpp"
#include "core/error.hpp"

namespace diag::test {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

template <class T>
T must(Result<T> result) {
    if (!result) FAIL(result.error().text());
    return std::move(result).or_throw();
}

template <class T>
Error must_fail(const Result<T>& result) {
    REQUIRE_FALSE(result);
    return result.error();
}

std::string replaced(std::string text, std::string_view from, std::string_view to);

// A temporary directory.
class Tree {
public:
    Tree();
    Tree(const Tree&) = delete;
    Tree& operator=(const Tree&) = delete;
    ~Tree();

    [[nodiscard]] const std::string& root() const { return root_; }
    void write(const std::string& path, const std::string& content) const;

    using Files = std::vector<std::pair<std::string, std::string>>;
    // An active InfiniBand port below class/infiniband, with `changes` on top. An empty content leaves a file out.
    void add_port(const std::string& device, int port, const Files& changes = {}) const;
    void add_umad(int index, const std::string& device, int port) const;

private:
    std::string root_;
};

class Random {
public:
    explicit Random(unsigned seed = 1) : generator_(seed) {}

    std::uint64_t bits() { return generator_(); }
    std::size_t below(std::size_t limit) { return bits() % limit; }
    std::string bytes(std::size_t most);
    // `text` with a few bytes changed, dropped or repeated.
    std::string mutate(std::string text);

private:
    std::mt19937_64 generator_;
};

}  // namespace diag::test
