#include "core/gzip.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include "core/files.hpp"
#include "core/on_demand.hpp"

#define ZLIB(function) ON_DEMAND("libz.so.1", function)

namespace diag {
namespace {

constexpr int gzip_window = 16 + MAX_WBITS;
constexpr int memory_level = 8;
constexpr std::size_t chunk_size = mebibyte / 4;

using Closer = std::unique_ptr<z_stream, int (*)(z_stream*)>;

void feed(z_stream& stream, std::string_view input) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(input.size());
}

// Runs one step into `chunk`, and hands on what it gave.
int step(z_stream& stream, int (*work)(z_stream*, int), int flush, std::string& chunk, const ByteSink& sink) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    const int status = work(&stream, flush);
    sink(std::string_view(chunk).substr(0, chunk.size() - stream.avail_out));
    return status;
}

}  // namespace

Result<void> gzip(const std::function<void(const ByteSink&)>& produce, const ByteSink& packed) {
    return capture([&] {
        z_stream stream{};
        if (ZLIB(deflateInit2_)(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, memory_level,
                                Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof stream) != Z_OK)
            fail({Cause::io, "zlib cannot start"});
        const Closer closer(&stream, ZLIB(deflateEnd));
        std::string chunk(chunk_size, '\0');
        produce([&](std::string_view text) {
            feed(stream, text);
            while (stream.avail_in != 0) step(stream, ZLIB(deflate), Z_NO_FLUSH, chunk, packed);
        });
        while (step(stream, ZLIB(deflate), Z_FINISH, chunk, packed) == Z_OK) {
        }
    });
}

Result<void> gunzip(std::string_view packed, std::size_t limit, const ByteSink& plain) {
    return capture([&] {
        z_stream stream{};
        if (ZLIB(inflateInit2_)(&stream, gzip_window, ZLIB_VERSION, sizeof stream) != Z_OK)
            fail({Cause::io, "zlib cannot start"});
        const Closer closer(&stream, ZLIB(inflateEnd));
        std::string chunk(chunk_size, '\0');
        feed(stream, packed);
        for (;;) {
            const int status = step(stream, ZLIB(inflate), Z_NO_FLUSH, chunk, plain);
            if (stream.total_out > limit)
                fail({Cause::bad_input, fmt::format("it unpacks to more than the limit of {} MiB", limit / mebibyte)});
            if (status == Z_STREAM_END) return;
            if (status != Z_OK)
                fail({Cause::bad_input, status == Z_BUF_ERROR ? "it is cut short" : "it is damaged",
                      "Copy it again, as a binary file"});
        }
    });
}

}  // namespace diag
