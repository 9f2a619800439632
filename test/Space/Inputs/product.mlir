// TYPE and SUM stand for the types of the factors and of the result.
func.func @product(%a: tensor<500x1024xTYPE>, %b: tensor<1024x1024xTYPE>,
                   %c: tensor<500x1024xSUM>) -> tensor<500x1024xSUM> {
  %0 = linalg.matmul ins(%a, %b : tensor<500x1024xTYPE>, tensor<1024x1024xTYPE>)
      outs(%c : tensor<500x1024xSUM>) -> tensor<500x1024xSUM>
  return %0 : tensor<500x1024xSUM>
}
