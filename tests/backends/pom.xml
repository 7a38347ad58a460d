<!-- Fetches the Neo4j server that the tests start. It is a test tool under the GPL, and no part of kgraph. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>kgraph</groupId>
  <artifactId>test-server</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>5.26.12</version>
    </dependency>
  </dependencies>
</project>
