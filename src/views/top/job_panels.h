// The parts of the screen that are drawn from a job's own records. They cover its pools on one chip.
#pragma once

#include "model/run.h"
#include "views/top/list.h"

namespace ttmem::top {

std::vector<PoolId> PoolsOn(const Job& job, const Chip& chip);

// A row's key is its kind of memory and its site, as a title.
List SiteList(const Job& job, const std::vector<PoolId>& pools);
std::string SiteTitle(const std::string& site_key);
List BufferList(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key);
// The source line and the callers of the site's first buffer.
Lines SiteStack(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key, int height);
// The address range of each pool that is in use, in `size.height` lines, with one site highlighted.
Lines AddressMaps(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key, Size size);
// How many traces it has, and how often they have run. No line if it has none.
Lines TracesLine(const Job& job);
Lines MarginLine(const Job& job);
std::string TracesSheet(const Job& job, int width);
std::string OpsSheet(const Job& job, int width);
std::string ModulesSheet(const Job& job, int width);

}  // namespace ttmem::top
