/* Fills a database in memory, then queries and updates it. Usage: run_sqlite REQUESTS */
#include <stdio.h>
#include <stdlib.h>

/* Declared here so that the file can be linted without SQLite's sources. */
typedef struct sqlite3 sqlite3;
int sqlite3_open(const char *name, sqlite3 **database);
int sqlite3_exec(sqlite3 *database, const char *sql, int (*row)(void *, int, char **, char **),
                 void *state, char **error);
int sqlite3_close(sqlite3 *database);

static int add_row(void *total, int columns, char **values, char **names) {
  (void)names;
  for (int column = 0; column < columns; column++)
    for (const char *at = values[column]; at != NULL && *at != 0; at++) *(long *)total += *at;
  return 0;
}

int main(int argc, char **argv) {
  int requests = argc > 1 ? atoi(argv[1]) : 0;
  sqlite3 *database = NULL;
  long total = 0;
  int failed = sqlite3_open(":memory:", &database);
  failed |= sqlite3_exec(database,
                         "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, hits INTEGER);"
                         "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200000)"
                         "INSERT INTO item SELECT i, printf('item %d %80d', i * 7919 % 200003, i), 0 FROM n;"
                         "CREATE INDEX by_name ON item(name);"
                         "CREATE TABLE turn(n); INSERT INTO turn VALUES (1)",
                         NULL, NULL, NULL);
  for (int request = 0; request < requests; request++)
    failed |= sqlite3_exec(database,
                           "UPDATE turn SET n = (n * 48271) % 199999;"
                           "UPDATE item SET hits = hits + 1 WHERE id = (SELECT n FROM turn);"
                           "SELECT * FROM item WHERE name > 'item ' || (SELECT n FROM turn) LIMIT 5",
                           add_row, &total, NULL);
  printf("%ld\n", total);
  return failed | sqlite3_close(database);
}
