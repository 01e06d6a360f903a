/* Runs the Lua script that is named on the command line. */
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int argc, char **argv) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int failed = argc != 2 || luaL_dofile(state, argv[1]);
  if (failed) puts(argc == 2 ? lua_tostring(state, -1) : "usage: run_lua SCRIPT");
  lua_close(state);
  return failed;
}
