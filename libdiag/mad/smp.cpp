#include "mad/smp.hpp"

namespace diag {
namespace {

Task<> read_block(Engine& engine, Request request, SmpBlock& block, std::optional<Error>& failure) {
    if (failure) co_return;
    const Result<Reply> reply = co_await engine.ask(request);
    if (reply) block = decode<SmpBlock>(reply->payload());
    if (!reply && !failure) failure = reply.error();
}

}  // namespace

Task<Result<std::vector<SmpBlock>>> smp_get_blocks(Engine& engine, Address to, Attribute attribute,
                                                   const std::vector<std::uint32_t>& modifiers) {
    std::vector<SmpBlock> blocks(modifiers.size());
    std::optional<Error> failure;
    const auto read = [&](std::size_t at) {
        return read_block(engine, smp_request(to, attribute, modifiers[at]), blocks[at], failure);
    };
    co_await for_each_index(blocks.size(), lanes_for(MadClass::subnet), read);
    if (failure) co_return *failure;
    co_return blocks;
}

}  // namespace diag
