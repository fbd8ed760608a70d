//===- refold-worker.cpp - Compiles for the process that starts it --------===//

#include "refold/Engine/Worker.h"

int main() { refold::engine::serveAsWorker(); }
