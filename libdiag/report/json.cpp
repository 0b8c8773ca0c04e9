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

// Builds a Value from the parser's events, without a tree of nlohmann's in between.
class Builder {
public:
    Result<Value> outcome = Value();

    bool null() { return add({}); }
    bool boolean(bool flag) { return add(flag); }
    bool number_integer(std::int64_t number) { return add(number); }
    bool number_unsigned(std::uint64_t number) { return add(number); }
    bool number_float(double number, const std::string& /*text*/) { return add(number); }
    bool string(std::string& text) { return add(std::move(text)); }
    bool binary(Json::binary_t& /*bytes*/) { return add({}); }
    bool key(std::string& name) { return open_.back().members.push_back({std::move(name), {}}), true; }
    bool start_object(std::size_t /*size*/) { return open(true); }
    bool start_array(std::size_t /*size*/) { return open(false); }
    bool end_array() { return end_object(); }

    bool end_object() {
        Container done = std::move(open_.back());
        open_.pop_back();
        return add(done.is_object ? Value(std::move(done.members)) : Value(std::move(done.items)));
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
        const std::string_view what = error.what();
        outcome = Error{Cause::bad_input, printable(what.substr(what.find("] ") + 2, 200))};
        return false;
    }

private:
    struct Container {
        bool is_object;
        Value::Object members{};
        Value::List items{};
    };

    bool open(bool is_object) {
        if (open_.size() == max_json_depth)
            outcome = Error{Cause::bad_input, "JSON nested deeper than " + std::to_string(max_json_depth)};
        open_.push_back({is_object});
        return static_cast<bool>(outcome);
    }

    bool add(Value value) {
        if (open_.empty()) {
            outcome = std::move(value);
        } else if (open_.back().is_object) {
            open_.back().members.back().value = std::move(value);
        } else {
            open_.back().items.push_back(std::move(value));
        }
        return true;
    }

    std::vector<Container> open_;
};

}  // namespace

Result<Value> parse_json(std::string_view text) {
    Builder builder;
    Json::sax_parse(text, &builder, Json::input_format_t::json, false);
    return std::move(builder.outcome);
}

std::string to_json(const Value& value, JsonLayout layout) {
    return std::visit(Converter{}, value.state()).dump(layout == JsonLayout::indented ? 2 : -1, ' ', true) + '\n';
}

}  // namespace diag
