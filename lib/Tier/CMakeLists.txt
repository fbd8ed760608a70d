# Each folder is a member, and Members.def is the only list of them.
file(GLOB members CONFIGURE_DEPENDS */*.cpp)

refold_library(RefoldTier
  Driver.cpp
  Pieces.cpp
  TierPass.cpp
  ${members}
  LINKS RefoldMachine RefoldSupport)
