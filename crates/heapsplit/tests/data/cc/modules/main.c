/* Takes a busy block and an idle one by each way. No two sums of the idle sizes are equal. */

#include <stdio.h>

#include "ways.h"

enum { ENTRIES = 500, WAYS = 8, BUSY = 32, ROUNDS = 2000 };

static char *volatile busy[ENTRIES][WAYS];
static char *volatile idle[ENTRIES][WAYS];

NO_INLINE static void load(int entry) {
  busy[entry][0] = imported(BUSY);
  idle[entry][0] = imported(1001 - 1);
  busy[entry][1] = aliased(BUSY);
  idle[entry][1] = aliased(1002);
  busy[entry][2] = overridden(BUSY);
  idle[entry][2] = overridden(1004);
  busy[entry][3] = ping(BUSY, entry % 4);
  idle[entry][3] = ping(1008, entry % 4);
  busy[entry][4] = archived(BUSY);
  idle[entry][4] = archived(1016);
  busy[entry][5] = by_first_twin(BUSY);
  idle[entry][5] = by_first_twin(1032 - 1);
  busy[entry][6] = by_second_twin(BUSY);
  idle[entry][6] = by_second_twin(1064 - 1);
  busy[entry][7] = pointed_to(BUSY);
  idle[entry][7] = pointed_to(1128);
}

int main(void) {
  long sum = 0;
  for (int entry = 0; entry < ENTRIES; entry++) {
    load(entry);
    for (int way = 0; way < WAYS; way++) {
      sum += idle[entry][way][0];
    }
  }
  for (int round = 0; round < ROUNDS; round++) {
    for (int entry = 0; entry < ENTRIES; entry++) {
      for (int way = 0; way < WAYS; way++) {
        sum += busy[entry][way][0];
      }
    }
  }
  printf("%ld\n", sum);
  return 0;
}
