#include "ibtop/screen.hpp"

#include <unistd.h>

#include <clocale>
#include <csignal>

#include "cli/terminal.hpp"
#include "core/text.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace diag::cli {

namespace {

constexpr int escape = 27;

std::size_t page_rows() { return static_cast<std::size_t>(std::max(LINES - 3, 1)); }

void put_line(int row, const std::string& text, attr_t look = A_NORMAL) {
    // Cut by characters: a longer line would wrap.
    std::size_t end = 0;
    for (int column = 0; end < text.size() && ((text[end] & 0xC0) == 0x80 || column++ < COLS);) ++end;
    mvaddnstr(row, 0, text.c_str(), static_cast<int>(end));
    mvchgat(row, 0, -1, look & ~A_COLOR, static_cast<short>(PAIR_NUMBER(static_cast<int>(look))), nullptr);
}

std::size_t position_of(const std::vector<const PortFigures*>& rows, const std::optional<PortId>& id) {
    const auto found = std::ranges::find_if(rows, [&](const PortFigures* row) { return row->port.id == id; });
    return found == rows.end() ? 0 : static_cast<std::size_t>(found - rows.begin());
}

}  // namespace

TopScreen::TopScreen(TopView& view) : view_(view) {
    std::setlocale(LC_CTYPE, "");
    if (newterm(nullptr, stdout, stdin) == nullptr)
        fail({Cause::unsupported, "this type of terminal is not known", "Set TERM, or use --plain"});
    raw();  // Ctrl-C is then a key, and cannot reach ncurses' own handler, which exits
    noecho();
    keypad(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    if (takes_colour(STDOUT_FILENO) && start_color() == OK && use_default_colors() == OK) init_pair(1, COLOR_RED, -1);
}

TopScreen::~TopScreen() { endwin(); }

bool TopScreen::read_keys(milliseconds time_limit) {
    wtimeout(stdscr, static_cast<int>(time_limit.count()));
    bool any = false;
    for (int key = wgetch(stdscr); key != ERR; key = wgetch(stdscr)) {
        on_key(key);
        any = true;
        wtimeout(stdscr, 0);
    }
    if (any) draw();
    return !leaving_;
}

void TopScreen::move_by(long rows) {
    const std::vector<const PortFigures*> all = view_.rows();
    if (all.empty()) return;
    selected_ = all[static_cast<std::size_t>(
                        std::clamp(static_cast<long>(position_of(all, selected_)) + rows, 0L, std::ssize(all) - 1))]
                    ->port.id;
}

void TopScreen::on_key(int key) {
    if (key == ('Z' & 31)) kill(0, SIGTSTP);
    leaving_ = leaving_ || key == ('C' & 31);
    const bool enter = key == '\n' || key == KEY_ENTER;

    if (typing_ && key != KEY_UP && key != KEY_DOWN) {
        if (key == escape) view_.filter.clear();
        if ((key == KEY_BACKSPACE || key == 127 || key == '\b') && !view_.filter.empty()) view_.filter.pop_back();
        if (key >= ' ' && key < 127) view_.filter += static_cast<char>(key);
        typing_ = !enter && key != escape;
        return;
    }

    const auto page = static_cast<long>(page_rows());
    for (const auto& [bound, rows] : std::initializer_list<std::pair<int, long>>{{KEY_UP, -1},
                                                                                 {'k', -1},
                                                                                 {KEY_DOWN, 1},
                                                                                 {'j', 1},
                                                                                 {KEY_PPAGE, -page},
                                                                                 {KEY_NPAGE, page},
                                                                                 {KEY_END, INT32_MAX}}) {
        if (key == bound) move_by(rows);
    }

    for (const std::string_view sort : TopView::sorts) {
        if (key == sort[0]) view_.sort = sort;
        if (key == sort[0] || key == KEY_HOME) selected_.reset();
    }

    if (enter) move_by(0);
    if (key == escape && !opened_) view_.filter.clear();
    if (enter || key == escape || key == '/') opened_ = enter && !opened_;
    typing_ = typing_ || key == '/';
    leaving_ = leaving_ || key == 'q';
}

void TopScreen::draw() {
    werase(stdscr);
    const std::vector<const PortFigures*> rows = view_.rows();
    put_line(0, "ibtop  " + view_.heading(rows.size()), A_BOLD);

    int line = 1;
    if (opened_ && selected_) {
        for (const std::string& text : view_.details(*selected_, page_rows())) put_line(++line, text);
    } else {
        const std::size_t position = position_of(rows, selected_);
        first_row_ = std::clamp(first_row_, position - std::min(position, page_rows() - 1), position);
        const auto shown = std::span(rows).subspan(first_row_, std::min(page_rows(), rows.size() - first_row_));
        const std::vector<std::string> table = view_.table(shown, static_cast<std::size_t>(COLS));
        put_line(line, table[0], A_UNDERLINE);
        for (std::size_t at = 0; at < shown.size(); ++at)
            put_line(++line, table[at + 1],
                     (first_row_ + at == position ? A_REVERSE : A_NORMAL) |
                         (shown[at]->new_errors.empty() ? A_NORMAL : A_BOLD | static_cast<attr_t>(COLOR_PAIR(1))));
    }

    std::string footer =
        opened_ ? "Esc back  q quit" : "sort: t traffic s share w wait e errors n name  / filter  Enter open  q quit";
    if (!notice.empty()) footer = printable(notice);
    if (typing_ || (!view_.filter.empty() && !opened_))
        footer = "filter: " + view_.filter + (typing_ ? "_" : "  (Esc clears it)");

    wmove(stdscr, LINES - 1, 0);
    wclrtoeol(stdscr);
    put_line(LINES - 1, footer, A_REVERSE);
    wrefresh(stdscr);
}

}  // namespace diag::cli
