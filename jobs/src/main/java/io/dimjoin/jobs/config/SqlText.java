package io.dimjoin.jobs.config;

import io.dimjoin.DimjoinException;
import java.util.function.Function;
import org.antlr.v4.runtime.BailErrorStrategy;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.CommonTokenStream;
import org.antlr.v4.runtime.ParserRuleContext;
import org.antlr.v4.runtime.RecognitionException;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.atn.PredictionMode;
import org.antlr.v4.runtime.misc.ParseCancellationException;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.parser.DataTypeAstBuilder;
import org.apache.spark.sql.catalyst.parser.DataTypeParser;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser;
import org.apache.spark.sql.catalyst.parser.UpperCaseCharStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * Text parsed by Spark's own grammar, which loads far quicker than Catalyst and keeps positions.
 * The grammar's token numbers differ between Spark versions and would be inlined: use none.
 */
public final class SqlText {
  private static final int MAX_LENGTH = 100_000;
  private static final int MAX_NESTING = 50;

  private final String text;

  /** From the lexer's positions, which count code points, to the string's. */
  private final int[] offsets;

  public SqlText(String text) {
    this.text = text;
    offsets = new int[text.codePointCount(0, text.length()) + 1];
    for (int i = 1; i < offsets.length; i++) {
      offsets[i] = text.offsetByCodePoints(offsets[i - 1], 1);
    }
  }

  /** Throws a {@link DimjoinException} for text that names no type. */
  public static DataType dataType(String text) {
    // Spark's settings and logging take a second to load. Its tree builder needs them only for
    // this type, and its whole parser is needed only to take back quotes off a struct's names.
    if (text.equalsIgnoreCase("timestamp")) {
      return DataTypes.TimestampType;
    }
    try {
      return text.contains("`")
          ? DataTypeParser.parseDataType(text)
          : new DataTypeAstBuilder()
              .visitSingleDataType(new SqlText(text).parse(SqlBaseParser::singleDataType));
    } catch (Exception e) {
      if (!(e instanceof SparkThrowable || e instanceof DimjoinException)) {
        throw e;
      }
      throw DimjoinException.invalid(
          MistakeList.quote(text)
              + " is not a type. Write one of Spark SQL's, such as string, bigint, \"decimal(10,2)\""
              + " or \"map<string,int>\".");
    }
  }

  /** Throws, with the end of a sentence about the text, if it does not follow the rule. */
  public <T extends ParserRuleContext> T parse(Function<SqlBaseParser, T> rule) {
    if (text.length() > MAX_LENGTH) {
      throw DimjoinException.invalid("is longer than " + MAX_LENGTH + " characters.");
    }
    SqlBaseLexer lexer = new SqlBaseLexer(new UpperCaseCharStream(CharStreams.fromString(text)));
    lexer.removeErrorListeners();
    CommonTokenStream tokens = new CommonTokenStream(lexer);
    tokens.fill();
    if (lexer.has_unclosed_bracketed_comment) {
      throw DimjoinException.invalid("has a comment that is not closed.");
    }
    checkNesting(tokens);
    try {
      return rule.apply(parser(tokens, PredictionMode.SLL));
    } catch (ParseCancellationException quickAttempt) {
      // As in Spark, only a failure in the full mode is final.
      try {
        return rule.apply(parser(tokens, PredictionMode.LL));
      } catch (ParseCancellationException e) {
        String place =
            e.getCause() instanceof RecognitionException cause
                ? place(cause.getOffendingToken())
                : ".";
        throw DimjoinException.invalid("is not valid Spark SQL" + place + strayCharacter(tokens));
      }
    }
  }

  public int start(ParserRuleContext node) {
    return offsets[node.getStart().getStartIndex()];
  }

  public int end(ParserRuleContext node) {
    return offsets[node.getStop().getStopIndex() + 1];
  }

  /** A node as it was typed. */
  public String of(ParserRuleContext node) {
    return text.substring(start(node), end(node));
  }

  /** An identifier without its back quotes. */
  public String name(ParserRuleContext identifier) {
    String name = of(identifier);
    return name.startsWith("`") && name.endsWith("`")
        ? name.substring(1, name.length() - 1).replace("``", "`")
        : name;
  }

  private static SqlBaseParser parser(CommonTokenStream tokens, PredictionMode mode) {
    tokens.seek(0);
    SqlBaseParser parser = new SqlBaseParser(tokens);
    parser.removeErrorListeners();
    parser.setErrorHandler(new BailErrorStrategy());
    parser.getInterpreter().setPredictionMode(mode);
    return parser;
  }

  private static void checkNesting(CommonTokenStream tokens) {
    int depth = 0;
    for (Token token : tokens.getTokens()) {
      switch (token.getText()) {
        case "(", "[" -> depth++;
        case ")", "]" -> depth--;
        default -> {}
      }
      if (depth > MAX_NESTING) {
        throw DimjoinException.invalid("nests brackets more than " + MAX_NESTING + " deep.");
      }
    }
  }

  private String place(Token token) {
    if (token.getType() == Token.EOF) {
      return ": it ends too soon.";
    }
    return " at " + MistakeList.quote(text.substring(offsets[token.getStartIndex()])) + ".";
  }

  /** The parser may stop well before the character that is wrong. */
  private static String strayCharacter(CommonTokenStream tokens) {
    return tokens.getTokens().stream()
        .filter(token -> token.getChannel() == Token.DEFAULT_CHANNEL)
        .map(token -> token.getText().codePointAt(0))
        .filter(first -> first > 127)
        .findFirst()
        .map(
            stray ->
                Character.isLetter(stray)
                    ? " Put a name that is not in ASCII letters in `back quotes`."
                    : " It has a %s, where SQL needs ASCII's spaces and punctuation."
                        .formatted(Character.getName(stray)))
        .orElse("");
  }
}
