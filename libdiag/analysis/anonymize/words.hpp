// Stand-ins for the shorter kinds of text: a word and a number, as in rack3.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/fields.hpp"

namespace diag {

class WordStandIns {
public:
    // The stand-ins of these keep their natural order, which a technician's list goes by.
    void number_in_order(Text kind, std::vector<std::string> texts);

    // The text itself if it has a shape that only a maker or a driver gives. Otherwise the same stand-in for the same
    // text, in any letter case.
    std::string replace(Text kind, const std::string& text);

    std::string numbered(std::string_view word, std::string_view text);

private:
    std::map<std::string, std::map<std::string, std::size_t>, std::less<>> numbers_;
};

// `shapes` are shell patterns with blanks between them, in which # stands for a number.
bool has_shape(const std::string& text, std::string_view shapes);

}  // namespace diag
