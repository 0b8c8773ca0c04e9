#include "render/page/html_page.hpp"

namespace diag {
namespace {

constexpr std::string_view page_template =
#include "html_page.inc"
    ;

}  // namespace

PageFrame page_frame(bool is_served) {
    constexpr std::string_view mark = R"({"data":0})";
    const std::size_t at = page_template.find(mark);
    return {fmt::format(R"({}{{"is_served":{},"base":)", page_template.substr(0, at), is_served), R"(,"update":)",
            fmt::format("}}{}", page_template.substr(at + mark.size()))};
}

std::string html_page(PageInput input) {
    const PageContent content = page_content(std::move(input));
    const PageBase base(content);
    const PageFrame frame = page_frame(false);

    std::string page = frame.before_base;
    base.write(content, [&](std::string_view text) { page += text; });
    return page.append(frame.before_update).append(*base.update_to(content)).append(frame.end);
}

}  // namespace diag
