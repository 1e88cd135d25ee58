package io.dimjoin.jobs.output;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** A real file system whose calls are numbered and handed to an interceptor. */
final class WatchedFileSystem extends FilterFileSystem {

  /** For a rename, {@code path} is the source. */
  record Call(int number, String operation, Path path) {
    boolean is(String name, String pathEnd) {
      return operation.equals(name) && path.getName().endsWith(pathEnd);
    }
  }

  interface Interceptor {
    /** May throw. False makes a rename, delete or mkdirs do nothing and say so. */
    boolean before(Call call) throws IOException;

    default void after(Call call) throws IOException {}
  }

  private final Interceptor interceptor;
  private final AtomicInteger calls = new AtomicInteger();

  WatchedFileSystem(FileSystem real, Interceptor interceptor) {
    super(real);
    this.interceptor = interceptor;
  }

  private <T> T call(String operation, Path path, T refusal, OutputStorage.Query<T> real)
      throws IOException {
    Call call = new Call(calls.getAndIncrement(), operation, path);
    if (!interceptor.before(call)) {
      if (refusal == null) {
        throw new IOException("injected at " + call);
      }
      return refusal;
    }
    T result = real.get();
    interceptor.after(call);
    return result;
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return call("open", path, null, () -> fs.open(path, bufferSize));
  }

  @Override
  public FSDataOutputStream create(
      Path path,
      FsPermission permission,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    FSDataOutputStream real = call("create", path, null, () -> fs.create(path, overwrite));
    return new FSDataOutputStream(
        new FilterOutputStream(real) {
          /** A failure here leaves the file half written. */
          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            int half = length / 2;
            real.write(bytes, offset, half);
            call(
                "write",
                path,
                null,
                () -> {
                  real.write(bytes, offset + half, length - half);
                  return real;
                });
          }
        },
        null);
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    return call("rename", from, false, () -> fs.rename(from, to));
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return call("delete", path, false, () -> fs.delete(path, recursive));
  }

  @Override
  public boolean mkdirs(Path path) throws IOException {
    return call("mkdirs", path, false, () -> fs.mkdirs(path));
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    return call("list", path, null, () -> fs.listStatus(path));
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    return call("status", path, null, () -> fs.getFileStatus(path));
  }
}
