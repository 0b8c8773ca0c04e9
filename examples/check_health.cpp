// Runs the health checks. With "save FILE" it also keeps what it gathered, and with "load FILE" it checks that instead.
#include <diag/checkup.hpp>
#include <iostream>

diag::Checkup take() {
    diag::Connection connection;
    return diag::Checkup::take(connection,
                               connection.has_smi() ? diag::Checkup::Scope::routes : diag::Checkup::Scope::subnet);
}

int main(int argc, char** argv) try {
    const std::string action = argc > 2 ? argv[1] : "";
    const diag::Checkup checkup = action == "load" ? diag::Checkup::load(argv[2]) : take();
    if (action == "save") checkup.save(argv[2]);
    const diag::CheckReport report = checkup.run_checks();
    for (const diag::CheckFinding& finding : report.findings)
        std::cout << finding.id << ": " << finding.evidence << '\n';
    for (const diag::Failure& gap : report.gaps) std::cerr << gap.what() << '\n';
    std::cout << report.checked.size() << " checks ran\n";
} catch (const diag::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
