// The web page: one file, which loads nothing from outside.
#pragma once

#include "render/page/page_data.hpp"

namespace diag {

// What stands around the JSON of a base and of an update. A page that is served asks its server for later ones.
struct PageFrame {
    std::string before_base, before_update, end;
};
PageFrame page_frame(bool is_served);

std::string html_page(PageInput input);

}  // namespace diag
