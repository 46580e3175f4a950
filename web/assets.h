// The pages that build.js bundles into the executable.
#pragma once

#include <string_view>

namespace ttmem {

// The report page is these two with its data between them: JSON in which no "<" appears.
extern const std::string_view kReportPageHead, kReportPageTail;
extern const std::string_view kDashboardPage;

}  // namespace ttmem
