#include "core/json.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace diag {
namespace {

using Json = nlohmann::json;

// Walks the tree itself: a copy of it in nlohmann's form would take most of a large tool's time and memory.
class Writer {
public:
    explicit Writer(JsonLayout layout) : indented_(layout == JsonLayout::indented) {}

    std::string out;

    void operator()(std::monostate /*unknown*/) { out += "null"; }
    void operator()(bool flag) { out += flag ? "true" : "false"; }
    void operator()(double number) { out += Json(number).dump(); }
    void operator()(std::integral auto number) { out += std::to_string(number); }
    void operator()(const std::string& text) {
        const bool plain =
            std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
        if (plain) {
            out.append(1, '"').append(text).append(1, '"');
        } else {
            out.append(Json(valid_utf8(text)).dump(-1, ' ', true));
        }
    }
    void operator()(const Value::List& list) {
        open('[');
        for (const Value& item : list) {
            next_item();
            std::visit(*this, item.state());
        }
        close(']');
    }
    void operator()(const Value::Object& members) {
        open('{');
        for (auto member = members.begin(); member != members.end(); ++member) {
            const auto replaces_it = [&](const Member& later) {
                return later.name == member->name && later.value.known();
            };
            if (!member->value.known() || std::any_of(member + 1, members.end(), replaces_it)) continue;
            next_item();
            (*this)(member->name);
            out += indented_ ? ": " : ":";
            std::visit(*this, member->value.state());
        }
        if (last != nullptr && depth_ == 1) write_last();
        close('}');
    }

    const LongList* last = nullptr;
    std::function<void(std::string_view)> sink;

private:
    void write_last() {
        next_item();
        (*this)(last->name);
        out += indented_ ? ": " : ":";
        open('[');
        for (std::size_t at = 0; at < last->size; ++at) {
            next_item();
            const Value item = last->item(at);
            std::visit(*this, item.state());
            sink(std::string_view(out).substr(0, out.size() - 1));
            out.erase(0, out.size() - 1);  // the last character tells whether a comma is due
        }
        close(']');
    }

    [[nodiscard]] bool just_opened() const { return out.back() == '[' || out.back() == '{'; }
    void new_line() {
        if (indented_) out.append(1, '\n').append(2 * depth_, ' ');
    }
    void open(char bracket) {
        out += bracket;
        ++depth_;
    }
    void next_item() {
        if (!just_opened()) out += ',';
        new_line();
    }
    void close(char bracket) {
        --depth_;
        if (!just_opened()) new_line();
        out += bracket;
    }

    bool indented_;
    std::size_t depth_ = 0;
};

// A value takes some 40 bytes of memory, however short its text. Real files name nearly all of theirs.
constexpr std::size_t free_values = 1'000'000;
constexpr std::size_t text_bytes_per_value = 4;

// Builds a Value from the parser's events, without a tree of nlohmann's in between.
class Builder {
public:
    Result<Value> outcome = Value();

    bool null() { return add({}); }
    bool boolean(bool flag) { return add(flag); }
    bool number_integer(std::int64_t number) { return add(number); }
    bool number_unsigned(std::uint64_t number) { return add(number); }
    bool number_float(double number, const std::string& /*text*/) { return add(number); }
    bool string(std::string& text) {
        text_bytes_ += text.size();
        return add(std::move(text));
    }
    bool binary(auto& /*bytes*/) { return add({}); }
    bool key(std::string& name) {
        text_bytes_ += name.size();
        open_.back().members.push_back({std::move(name), {}});
        return true;
    }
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
        if (++values_ > free_values + (text_bytes_ / text_bytes_per_value)) {
            outcome = Error{Cause::bad_input, "JSON with too many values for its names and strings: the limit is " +
                                                  std::to_string(free_values) + ", and one more for each " +
                                                  std::to_string(text_bytes_per_value) + " bytes of those"};
            return false;
        }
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
    std::size_t values_ = 0, text_bytes_ = 0;
};

}  // namespace

Result<Value> parse_json(std::string_view text) {
    Builder builder;
    Json::sax_parse(text, &builder, Json::input_format_t::json, false);
    return std::move(builder.outcome);
}

void write_json(const Record& first, const LongList& last, JsonLayout layout,
                const std::function<void(std::string_view)>& sink) {
    Writer writer(layout);
    writer.last = &last;
    writer.sink = sink;
    writer(first);
    sink(writer.out + '\n');
}

std::string to_json(const Value& value, JsonLayout layout) {
    Writer writer(layout);
    std::visit(writer, value.state());
    return std::move(writer.out) + '\n';
}

}  // namespace diag
