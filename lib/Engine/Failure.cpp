//===- Failure.cpp - What can go wrong in the engine ----------------------===//

#include "refold/Engine/Failure.h"

// Its address names the class, so a module that uses the engine from a shared
// library may not have a copy of its own.
char refold::engine::Failure::ID;
