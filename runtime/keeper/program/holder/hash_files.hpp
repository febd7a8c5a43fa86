#pragma once

#include <string>

#include "proto/keeper.pb.h"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// GitHub's hashFiles: the SHA-256 of the SHA-256s of the matching files, in hexadecimal, or empty if there are none.
Fallible<std::string> hash_files(const v1::FilesHash& request, const std::string& home);

}  // namespace troupe::keeper
