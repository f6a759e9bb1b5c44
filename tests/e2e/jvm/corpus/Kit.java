import java.io.IOException;

// What the methods of the corpus share. The log makes the order of their effects part of their results.
public class Kit {
  public static final StringBuilder LOG = new StringBuilder();
  static int counter;
  static long total;
  int size;

  enum Color { RED, GREEN, BLUE, BLACK }

  interface Shape { int area(); }

  static class Square implements Shape {
    int side;
    Square(int side) { this.side = note(side); }
    public int area() { return side * side; }
  }

  static class Line implements Shape {
    public int area() { return 0; }
  }

  static class Cell {
    int value;
    long wide;
    byte small;
    boolean flag;
    String name;
    Cell next;
    Cell(int value, Cell next) { this.value = value; this.next = next; }
  }

  static class Door implements AutoCloseable {
    final int number;
    Door(int number) { this.number = note(number); }
    public void close() throws IOException { risky(number + 1); }
  }

  int base() { return 7; }

  public static void reset() { LOG.setLength(0); counter = 0; total = 0; }
  static int note(int value) { LOG.append(value).append(' '); return value; }
  static boolean check(int value) { return note(value) % 2 == 0; }
  static void held(Object lock) { LOG.append(Thread.holdsLock(lock)); }
  static String next() { return counter++ < 3 ? "line" + counter : null; }
  static Cell chain(int length) { return length <= 0 ? null : new Cell(length, chain(Math.min(length, 6) - 1)); }
  static Color color(int number) { return Color.values()[number & 3]; }

  static int risky(int value) throws IOException {
    if (note(value) % 3 == 0) throw new IOException("three");
    if (value % 5 == 0) throw new IllegalStateException("five");
    return value;
  }
}
