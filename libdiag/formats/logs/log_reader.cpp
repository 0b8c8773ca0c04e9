#include "formats/logs/log_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>

#include "core/files.hpp"

namespace diag::logs {
namespace {

constexpr std::size_t piece_size = mebibyte / 4;

// A progress bar ends its lines with a carriage return alone.
bool ends_a_line(char c) { return c == '\n' || c == '\r'; }

std::uint64_t count_line_ends(std::string_view text) {
    std::uint64_t count = 0;
    for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
    return count;
}

std::string_view line_around(std::string_view text, std::size_t anchor) {
    const std::string_view before = text.substr(anchor - std::min(anchor, line_reach), std::min(anchor, line_reach));
    const std::string_view after = text.substr(anchor, line_reach);
    return {std::find_if(before.rbegin(), before.rend(), ends_a_line).base(), std::ranges::find_if(after, ends_a_line)};
}

// Other kinds of archive would pass for logs without a failure.
std::string_view packer_of(std::string_view start) {
    using namespace std::string_view_literals;
    for (const auto& [magic, name] : {std::pair{"\xFD\x37zXZ"sv, "xz"sv},
                                      {"\x28\xB5\x2F\xFD"sv, "zstd"sv},
                                      {"BZh91AY"sv, "bzip2"sv},
                                      {"PK\x03\x04"sv, "zip"sv}}) {
        if (start.starts_with(magic)) return name;
    }
    return {};
}

}  // namespace

LogReader::LogReader(DigestOptions options) : parser_(options.now), digest_(std::move(options)) {}

void LogReader::begin(LogFile file) {
    digest_.begin_file(std::move(file));
    ++file_count_;
    pending_.clear();
    searched_ = line_ends_ = 0;
    is_in_a_line_ = false;
}

void LogReader::feed(std::string_view piece) {
    const std::size_t start = pending_.size();
    pending_.append(piece);

    // All that is looked for is ASCII, so this also turns UTF-16 into what we can read.
    if (piece.find('\0') != std::string_view::npos)
        pending_.erase(std::remove(pending_.begin() + static_cast<std::ptrdiff_t>(start), pending_.end(), '\0'),
                       pending_.end());

    if (!pending_.empty()) is_in_a_line_ = pending_.back() != '\n';
    scan(false);
}

void LogReader::end() {
    scan(true);
    digest_.end_file(line_ends_ + (is_in_a_line_ ? 1 : 0));
}

void LogReader::scan(bool is_last) {
    const std::string_view text = pending_;
    const std::size_t limit = is_last ? text.size() : text.size() - std::min(text.size(), line_reach);

    while (searched_ < limit) {
        const std::string_view anchor = parser_.find_anchor(text.substr(searched_));
        const std::size_t at =
            anchor.empty() ? limit : std::min(limit, static_cast<std::size_t>(anchor.data() - text.data()));
        line_ends_ += count_line_ends(text.substr(searched_, at - searched_));
        searched_ = at;
        if (at == limit) break;

        const std::string_view line = line_around(text, at);
        if (auto parsed = parser_.parse(line, anchor)) digest_.add(std::move(*parsed), line_ends_ + 1);
        searched_ = static_cast<std::size_t>(line.data() - text.data()) + line.size();
    }

    const std::size_t done = searched_ - std::min(searched_, line_reach);
    pending_.erase(0, done);
    searched_ -= done;
}

Result<void> LogReader::read_file(const std::string& path) {
    const std::string name = path == "-" ? "standard input" : path;
    const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return system_error(name, errno);

    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(fd, "rb"), gzclose);
    if (!file) throw std::bad_alloc();

    struct stat status{};
    if (fstat(fd, &status) != 0) return system_error(name, errno);
    if (S_ISDIR(status.st_mode)) return system_error(name, EISDIR).with_hint("Name the logs in it");

    std::string piece(piece_size, '\0');
    const auto read_piece = [&] {
        return std::string_view(piece).substr(
            0, static_cast<std::size_t>(std::max(0, gzread(file.get(), piece.data(), piece_size))));
    };
    std::string_view got = read_piece();
    if (const std::string_view packer = packer_of(got); !packer.empty())
        return Error{Cause::bad_input, name + " is packed with " + std::string(packer),
                     "Unpack it first, or into a pipe"};

    const WallTime written(seconds(status.st_mtim.tv_sec) + milliseconds(status.st_mtim.tv_nsec / 1'000'000));
    begin({name, S_ISREG(status.st_mode) ? std::optional(written) : std::nullopt});
    for (; !got.empty(); got = read_piece()) feed(got);
    const int error_number = errno;
    end();

    int code = Z_OK;
    gzerror(file.get(), &code);
    if (code == Z_ERRNO) return system_error(name, error_number);
    if (code != Z_OK)
        return Error{Cause::bad_input, name + (code == Z_BUF_ERROR ? " is cut short" : " is damaged"),
                     "Only its first part was read; copy it again, as a binary file"};
    return {};
}

}  // namespace diag::logs
