import java.io.File;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs a NameNode and a DataNode on loopback. Its arguments are the port and a folder for the data. */
public class MiniHdfs {
  public static void main(String[] arguments) throws Exception {
    var settings = new HdfsConfiguration();
    settings.set("dfs.replication", "1");
    // Small blocks and pages, so that the tests' files and listings have several.
    settings.set("dfs.blocksize", "4m");
    settings.set("dfs.ls.limit", "10");
    new MiniDFSCluster.Builder(settings, new File(arguments[1]))
        .nameNodePort(Integer.parseInt(arguments[0]))
        .build()
        .waitActive();
    System.out.println("HDFS is ready");
    Thread.currentThread().join();
  }
}
