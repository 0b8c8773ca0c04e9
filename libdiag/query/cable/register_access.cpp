#include "query/cable/register_access.hpp"

namespace diag {
namespace {

// In the MAD's payload.
constexpr Field vendor_key{0, 64};
constexpr std::size_t register_start = 12;
constexpr Field has_register_access = layout::bits(160 - 24, 20, 20);

constexpr Attribute access_register{0x51, "vendor AccessRegister"};

}  // namespace

Task<std::optional<Error>> RegisterAccess::refusal(const NodeInfo& node) {
    if (!MlnxExtPortInfo::is_known_to(node)) co_return Error{Cause::unsupported, "it is no NVIDIA device"};

    Request request = request_for(nvidia::GeneralInfo::attribute, 0);
    request.time_limit = engine_.options().timeout;
    const Result<Reply> reply = co_await engine_.ask(request);
    if (!reply && reply.error().cause == Cause::timeout)
        co_return Error{Cause::unsupported, "it ignores NVIDIA's vendor class, and may need a key"};
    if (!reply && (reply.error().cause == Cause::deadline || reply.error().cause == Cause::busy))
        co_return reply.error();

    if (reply) general_ = decode<nvidia::GeneralInfo>(reply->payload());
    if (!reply || get(reply->payload(), has_register_access) == 0)
        co_return Error{Cause::unsupported, "its firmware offers no register access"};
    co_return std::nullopt;
}

Task<Result<RegisterBlock>> RegisterAccess::read(layout::Register which, RegisterBlock index) {
    // Firmware that stays busy has had its time once.
    if (given_up_) co_return *given_up_;

    Request request = request_for(access_register, static_cast<std::uint32_t>(which));
    copy_from(index.bytes, 0, std::span(request.payload).subspan(register_start));
    const Result<Reply> reply = co_await engine_.ask(request);
    if (reply) co_return decode<RegisterBlock>(reply->payload(), register_start);
    if (reply.error().cause == Cause::busy) given_up_ = reply.error();
    co_return reply.error();
}

Request RegisterAccess::request_for(Attribute attribute, std::uint32_t modifier) const {
    Request request{
        .to = address_, .mad_class = nvidia_class, .attribute = attribute, .modifier = modifier, .single = true};
    put(request.payload, vendor_key, key_);
    return request;
}

Bytes part_of(Bytes bytes, Field field) {
    bytes = bytes.subspan(std::min<std::size_t>(field.offset / 8, bytes.size()));
    return bytes.first(std::min<std::size_t>(field.width / 8, bytes.size()));
}

}  // namespace diag
