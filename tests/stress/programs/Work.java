// Threads, generated code, a collector, faults that the JVM handles itself, files and a child.
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

public class Work {
  static int lengthOf(String text) {
    try {
      return text.length();
    } catch (NullPointerException expected) {
      return 0;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Map<Integer, Long> lengths = IntStream.range(0, 3_000_000).parallel()
        .mapToObj(n -> lengthOf(n % 100_000 == 99_999 ? null : Integer.toHexString(n * 7919)))
        .collect(Collectors.groupingBy(n -> n, TreeMap::new, Collectors.counting()));
    System.gc();
    System.out.println(lengths);
    Files.write(Path.of("written"), new byte[123_456]);
    new ProcessBuilder("wc", "-c", "written").inheritIO().start().waitFor();
  }
}
