#include "mad/packet.hpp"

#include <fmt/format.h>

namespace diag {

Mad encode(const Request& request, std::uint32_t transaction, const Keys& keys) {
    const MadClassSpec& spec = spec_of(request.mad_class);
    Mad mad{};
    put(mad, mad_field::base_version, 1);
    put(mad, mad_field::mad_class, static_cast<unsigned>(request.mad_class));
    put(mad, mad_field::class_version, spec.version);
    put(mad, mad_field::method, static_cast<unsigned>(request.method));
    put(mad, mad_field::transaction, transaction);
    put(mad, mad_field::attribute, request.attribute.id);
    put(mad, mad_field::modifier, request.modifier);

    copy_from(request.payload, 0, std::span(mad).subspan(spec.payload_offset, spec.payload_size));

    if (spec.key != nullptr) put(mad, spec.key_field, keys.*spec.key);
    if (spec.has_oui) put(mad, mad_field::oui, request.oui);
    if (request.mad_class == MadClass::subnet_directed && request.to.route) {
        put(mad, mad_field::hop_count, request.to.route->hops().size());
        put(mad, mad_field::directed_lids, all_ones(32));
        copy_from(request.to.route->hops(), 0, std::span(mad).subspan(mad_field::initial_path_byte + 1));
    }
    if (request.mad_class == MadClass::administration) put(mad, mad_field::sa_component_mask, request.component_mask);
    return mad;
}

std::uint16_t status_of(Bytes mad) {
    const bool directed = get_as<MadClass>(mad, mad_field::mad_class) == MadClass::subnet_directed;
    return get_as<std::uint16_t>(mad, mad_field::status) & (directed ? 0x7FFF : 0xFFFF);
}

Error status_error(MadClass mad_class, std::uint16_t status) {
    const auto error = [&](Cause cause, std::string_view meaning) {
        return Error{cause, fmt::format("{} (status 0x{:04x})", meaning, status)};
    };

    switch (status & 0x1C) {
        case 0x04: return error(Cause::unsupported, "the agent does not support this class or version");
        case 0x08: return error(Cause::unsupported, "the agent does not support this method");
        case 0x0C: return error(Cause::unsupported, "the agent does not support this attribute");
        case 0x1C: return error(Cause::refused, "the agent rejects a value, such as the port number");
        default: break;
    }

    if (mad_class == MadClass::administration) {
        switch (status >> 8) {
            case 1: return error(Cause::busy, "the subnet administrator is out of resources");
            case 2: return error(Cause::refused, "the subnet administrator finds the request invalid");
            case 3: return error(Cause::not_found, "the subnet administrator has no such record");
            case 4: return error(Cause::refused, "more than one record matches");
            case 5: return error(Cause::not_found, "the subnet administrator does not know that GID");
            case 6: return error(Cause::refused, "the subnet administrator needs more selectors");
            case 7: return error(Cause::no_access, "the subnet administrator denies the request");
            default: break;
        }
    }
    return error(Cause::refused, "the agent reports an error");
}

std::string to_string(const Request& request) {
    return fmt::format("{}{} at {}", request.method == Method::set ? "setting " : "", request.attribute.name,
                       to_string(request.to));
}

}  // namespace diag
