#pragma once

#include <cstddef>

char* buffer(std::size_t size);
void serve(int requests);
