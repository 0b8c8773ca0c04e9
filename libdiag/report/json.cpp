#include "report/json.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace diag {
namespace {

using Json = nlohmann::ordered_json;

struct Converter {
    Json operator()(std::monostate /*unknown*/) const { return nullptr; }
    Json operator()(const std::string& text) const { return valid_utf8(text); }

    Json operator()(const Value::List& list) const {
        Json array = Json::array();
        for (const Value& item : list) array.push_back(std::visit(*this, item.state()));
        return array;
    }

    Json operator()(const Value::Object& members) const {
        Json object = Json::object();
        object.get_ref<Json::object_t&>().reserve(members.size());  // growing would copy every member
        for (const auto& [name, value] : members) {
            if (value.known()) object[valid_utf8(name)] = std::visit(*this, value.state());
        }
        return object;
    }

    Json operator()(const auto& scalar) const { return scalar; }
};

}  // namespace

std::string to_json(const Value& value, JsonLayout layout) {
    return std::visit(Converter{}, value.state()).dump(layout == JsonLayout::indented ? 2 : -1, ' ', true) + '\n';
}

}  // namespace diag
