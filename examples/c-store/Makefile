CFLAGS = -O2 -Wall -Wextra -Werror -MMD
OBJECTS = main.o store.o buffer.o

app: $(OBJECTS)
	$(CC) $(OBJECTS) -o $@

clean:
	rm -f app $(OBJECTS) $(OBJECTS:.o=.d)

-include $(OBJECTS:.o=.d)
