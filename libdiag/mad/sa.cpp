#include "mad/sa.hpp"

namespace diag {

std::optional<std::vector<Bytes>> split_table(const Reply& reply, std::size_t record_size) {
    const std::size_t stride = 8 * get(reply.mad, mad_field::sa_record_words);
    Bytes rest = reply.payload();
    std::vector<Bytes> rows;
    if (rest.empty() || (stride == 0 && std::ranges::count(rest, 0) == std::ssize(rest))) return rows;
    if (stride < record_size) return std::nullopt;
    for (; rest.size() >= record_size; rest = rest.subspan(std::min(stride, rest.size()))) {
        rows.push_back(rest.first(std::min(stride, rest.size())));
    }
    if (!rest.empty()) return std::nullopt;
    return rows;
}

Error explain_sa_failure(const Error& error) {
    if (error.cause != Cause::timeout) return error;
    return error.with_hint(
        "Check that a subnet manager is running; one that is routing answers only when it has finished");
}

Task<Result<std::vector<SaRow>>> sa_rows(Engine& engine, Request request, std::size_t record_size) {
    const Result<Reply> reply = co_await engine.ask(request);
    std::vector<SaRow> copies;
    if (!reply && reply.error().cause == Cause::not_found) co_return copies;
    if (!reply) co_return explain_sa_failure(reply.error());
    auto rows = split_table(*reply, record_size);
    if (request.method == Method::get && reply->payload().size() >= record_size) rows = {{reply->payload()}};
    if (!rows) co_return Error{Cause::bad_reply, "the table is cut short or garbled"}.in(to_string(request));
    for (const Bytes row : *rows) copies.emplace_back(row.begin(), row.end());
    co_return copies;
}

}  // namespace diag
