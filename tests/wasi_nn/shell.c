// Does what its first argument says, to show what a guest sees of its surroundings.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char** environ;

static int copy(FILE* from, FILE* to) {
  if (from == NULL || to == NULL) return 1;
  for (int c; (c = fgetc(from)) != EOF;) fputc(c, to);
  return fflush(to);
}

int main(int argc, char** argv) {
  const char* verb = argv[1];
  if (strcmp(verb, "exit") == 0) return atoi(argv[2]);
  if (strcmp(verb, "trap") == 0) __builtin_trap();
  if (strcmp(verb, "read") == 0) return copy(fopen(argv[2], "r"), stdout);
  if (strcmp(verb, "write") == 0) return copy(stdin, fopen(argv[2], "w"));
  if (strcmp(verb, "complain") == 0) return copy(stdin, stderr);
  for (char** each = strcmp(verb, "env") == 0 ? environ : argv; *each != NULL; ++each) puts(*each);
  return 0;
}
