// The syntax of `.tile` files. docs/language.md gives its meaning.
//
// Every choice is decided by the next two tokens, whatever rule called it. So ANTLR's SLL mode is exact, parsing takes
// linear time, and an error is found at the token that causes it. Keep it so.
grammar Tile;

file : declaration* EOF ;

declaration
  : importDeclaration
  | constDeclaration
  | annotation* (function | entry)
  ;

importDeclaration : 'import' name ('.' name)* ';' ;

constDeclaration : 'const' name (':' elementType)? '=' expression ';' ;

annotation : '@' name ('(' (annotationArgument (',' annotationArgument)* ','?)? ')')? ;

annotationArgument : (name '=')? range ;

function : 'fn' name '(' (functionParameter (',' functionParameter)* ','?)? ')' results? block ;

functionParameter : name optional='?'? (':' type)? ('=' expression)? ;

results : '->' (elementType | '(' elementType (',' elementType)* ','? ')') ;

entry
  : kind=('kernel' | 'pipeline') name
    ('<' (generic (',' generic)* ','?)? '>')?
    '(' (parameter (',' parameter)* ','?)? ')' block
  ;

// The default is a `term`, so that `>` can only end the list.
generic : kind=('const' | 'fn')? name ('=' term)? ;

parameter : name optional='?'? ':' type ;

type
  : pointer='*' qualifiers+='mut'? elementType
  | (qualifiers+=('mut' | 'strided'))* elementType (tensor='[' (expression (',' expression)* ','?)? ']')?
  ;

elementType : name ('.' name)* ;

// Statements.

block : '{' statement* '}' ;

statement
  : binding
  | conditional
  | whileLoop
  | forLoop
  | grid
  | temporary
  | jump
  | effect
  ;

binding
  : kind=('let' | 'var' | 'const') (name | unpacks='(' name (',' name)* ','? ')') (':' elementType)? '=' expression ';'
  ;

conditional : 'if' expression block ('else' (conditional | block))? ;

whileLoop : 'while' expression block ;

forLoop : 'for' 'const'? axis block ;

grid : 'grid' axis (',' axis)* ','? ';' ;

axis : name 'in' range ;

range : expression ('..' expression ('step' expression)?)? ;

temporary : 'temp' name ':' type ';' ;

jump : ('return' expression? | 'break' | 'continue') ';' ;

effect
  : expression
    (op=('=' | '+=' | '-=' | '*=' | '/=' | '%=' | '<<=' | '>>=' | '&=' | '^=' | '|=' | '&&=' | '||=') expression)? ';'
  ;

// Expressions. In each rule, an earlier line binds tighter. Comparisons do not chain, and `??` needs parentheses beside
// any other binary operator: both parse, so that the error can say so.

expression
  : term
  | expression op=('<<' | '>>') expression
  | expression op='&' expression
  | expression op='^' expression
  | expression op='|' expression
  | expression op=('==' | '!=' | '<' | '<=' | '>' | '>=') expression
  | expression op='&&' expression
  | expression op='||' expression
  | expression op='??' expression
  ;

term
  : (INTEGER | FLOAT | STRING | 'true' | 'false' | 'inf' | 'nan' | 'none')  # literal
  | name                                                                   # reference
  | '(' expression (COMMA expression)* COMMA? ')'                          # group
  | '[' (expression (',' expression)* ','?)? ']'                           # list
  | term '(' (argument (',' argument)* ','?)? ')'                          # call
  | term '[' (subscript (',' subscript)* ','?)? ']'                        # index
  | term '.' name                                                          # member
  | op=('-' | '!' | '~') term                                              # unary
  | term 'as' term                                                         # cast
  | term op=('*' | '/' | '%') term                                         # arithmetic
  | term op=('+' | '-') term                                               # arithmetic
  ;

argument : (name '=')? expression ;

subscript
  : lo=expression (colon=':' hi=expression?)?
  | colon=':' hi=expression?
  ;

name : NAME | 'temp' | 'step' | 'strided' ;

// Tokens. Only those that the C++ code asks for have a name.

BREAK : 'break' ;
CONST : 'const' ;
CONTINUE : 'continue' ;
ELSE : 'else' ;
FALSE : 'false' ;
FN : 'fn' ;
IMPORT : 'import' ;
INF : 'inf' ;
KERNEL : 'kernel' ;
LET : 'let' ;
MUT : 'mut' ;
NAN_ : 'nan' ;  // NAN is a macro in C.
NONE : 'none' ;
PIPELINE : 'pipeline' ;
TRUE : 'true' ;
VAR : 'var' ;

AT : '@' ;
COMMA : ',' ;
SEMICOLON : ';' ;
OPEN_BRACE : '{' ;
CLOSE_BRACE : '}' ;

NAME : [a-zA-Z_] [a-zA-Z0-9_]* ;
INTEGER : DIGITS | '0' [xX] [0-9a-fA-F] ('_'? [0-9a-fA-F])* ;
FLOAT : DIGITS ('.' DIGITS EXPONENT? | EXPONENT) ;
STRING : '"' STRING_BODY '"' ;

// Comments stay in the token stream, out of the parser's sight.
DOC_COMMENT : '///' (~[/\n] ~'\n'*)? -> channel(HIDDEN) ;
LINE_COMMENT : '//' ~'\n'* -> channel(HIDDEN) ;
BLOCK_COMMENT : '/*' COMMENT_BODY '*'+ '/' -> channel(HIDDEN) ;
SPACE : [ \t\n\f]+ -> skip ;

// Mistakes. No rule takes these tokens, so the lexer never fails and the parser reports them in order.
MALFORMED_NUMBER : DIGITS ('.' DIGITS)? EXPONENT? [a-zA-Z_] [a-zA-Z0-9_]* ;
UNCLOSED_STRING : '"' STRING_BODY ;
UNCLOSED_COMMENT : '/*' COMMENT_BODY '*'* ;
HASH_COMMENT : '#' ~'\n'* ;
FOREIGN_OPERATOR : '**' | '++' | '...' | '..=' | '"""' ;
STRAY_CHARACTER : . ;

fragment DIGITS : [0-9] ('_'? [0-9])* ;
fragment EXPONENT : [eE] [+-]? [0-9]+ ;
fragment STRING_BODY : (~["\\\n] | '\\' ~'\n')* ;
fragment COMMENT_BODY : (~'*' | '*'+ ~[*/])* ;
