// A saved snapshot in place of the live fabric.
#pragma once

#include "workflows/survey.hpp"

namespace diag {

// Narrows it to the options' job. It fails if it lacks what the options ask for.
Result<Snapshot> survey_saved(Snapshot saved, const SurveyOptions& options);

}  // namespace diag
