import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.*;
import javax.tools.*;

// Judge FOLDER: compiles each KIND_NAME.java there, runs its method `run` beside that of Original_NAME, and
// prints "KIND_NAME VERDICT". The folder, Kit and the originals are on the class path.
public class Judge {
  static final int TRIALS = 60;
  static final int[] INTS = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 15, -1, -2, -7, 33, 100, 255, 1000};
  static final long[] LONGS = {0, 1, -1, 7, 63, 1L << 32, 123456789012L, Long.MAX_VALUE, Long.MIN_VALUE};
  static final double[] REALS = {0, -0.0, 1, -1.5, 2.25, 1e10, 1e-3, Double.NaN, Double.POSITIVE_INFINITY};
  static final String[] TEXTS = {"", "a", "one", "two", "Aa", "BB", "12", "-7", "a,b,,c", "Hello World", null};

  static Object sample(Class<?> type, Random random) {
    int number = INTS[random.nextInt(INTS.length)];
    if (type == int.class) return number;
    if (type == byte.class) return (byte) number;
    if (type == short.class) return (short) (number * 41);
    if (type == char.class) return "aez09 A\n+".charAt(random.nextInt(9));
    if (type == boolean.class) return random.nextBoolean();
    if (type == long.class) return LONGS[random.nextInt(LONGS.length)];
    if (type == double.class) return REALS[random.nextInt(REALS.length)];
    if (type == float.class) return (float) REALS[random.nextInt(REALS.length)];
    if (type == String.class) return TEXTS[random.nextInt(TEXTS.length)];
    if (type == Object.class) return sample(random.nextBoolean() ? int.class : String.class, random);
    Object array = java.lang.reflect.Array.newInstance(type.getComponentType(), random.nextInt(6));
    for (int index = 0; index < java.lang.reflect.Array.getLength(array); index++)
      java.lang.reflect.Array.set(array, index, sample(type.getComponentType(), random));
    return array;
  }

  static String outcome(Class<?> type, int trial) throws ReflectiveOperationException {
    Method run = Arrays.stream(type.getMethods()).filter(each -> each.getName().equals("run")).findAny().get();
    Random random = new Random(trial * 7919L);
    Object[] arguments = Arrays.stream(run.getParameterTypes()).map(each -> sample(each, random)).toArray();
    Kit.reset();
    Object result;
    try {
      result = run.invoke(null, arguments);
    } catch (InvocationTargetException thrown) {
      result = thrown.getCause().getClass();
    }
    return Arrays.deepToString(new Object[] {arguments, result, Kit.LOG, Kit.counter, Kit.total});
  }

  static String verdict(String name, String original) {
    try {
      for (int trial = 0; trial < TRIALS; trial++) {
        String wanted = outcome(Class.forName(original), trial);
        String got = outcome(Class.forName(name), trial);
        if (!got.equals(wanted)) return "differs: " + got + " for " + wanted;
      }
      return "same";
    } catch (ReflectiveOperationException | LinkageError fault) {
      return "differs: " + fault;
    }
  }

  public static void main(String[] arguments) throws Exception {
    File folder = new File(arguments[0]);
    Set<File> sources = new TreeSet<>(Arrays.asList(folder.listFiles((in, name) -> name.endsWith(".java"))));
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
    List<String> options = List.of("-proc:none", "-nowarn", "-Xmaxerrs", "9999", "-XDshould-stop.ifError=FLOW",
                                   "-XDstringConcat=inline");
    // One error keeps all from being written, so those with errors are left out of another round.
    while (!sources.isEmpty()) {
      DiagnosticCollector<JavaFileObject> said = new DiagnosticCollector<>();
      if (compiler.getTask(null, files, said, options, null, files.getJavaFileObjectsFromFiles(sources)).call()) break;
      int before = sources.size();
      for (Diagnostic<? extends JavaFileObject> each : said.getDiagnostics()) {
        if (each.getKind() != Diagnostic.Kind.ERROR) continue;
        File source = new File(each.getSource().toUri());
        if (sources.remove(source)) report(source, "does not compile: " + each.getMessage(null));
      }
      if (sources.size() == before) throw new IllegalStateException(said.getDiagnostics().toString());
    }
    for (File source : sources) report(source, verdict(nameOf(source), "Original" + nameOf(source).replaceFirst("^[^_]*", "")));
  }

  static String nameOf(File source) { return source.getName().replace(".java", ""); }

  static void report(File source, String verdict) {
    System.out.println(nameOf(source) + " " + verdict.replace('\n', ' '));
  }
}
