#include <gtest/gtest.h>

#include <algorithm>

#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/table.h"
#include "tercel/error.h"

namespace tercel::onnx {
namespace {

TEST(OnnxOperators, AreFoundInTheStandardDomainOnly) {
  EXPECT_TRUE(std::ranges::is_sorted(operator_names()));
  EXPECT_TRUE(std::ranges::binary_search(operator_names(), "Conv"));
  ASSERT_NE(find_operator("", "Conv"), nullptr);
  EXPECT_EQ(find_operator("ai.onnx", "Conv"), find_operator("", "Conv"));
  EXPECT_EQ(find_operator("vendor", "Conv"), nullptr);
  EXPECT_EQ(find_operator("", "conv"), nullptr);
}

TEST(OnnxElementTypes, UnknownCodesAreRefused) {
  EXPECT_EQ(dtype_from_code(16), DType::bf16);
  for (const int64_t code : {-1, 0, 8, 27, 1000}) EXPECT_THROW(dtype_from_code(code), Error);
}

}  // namespace
}  // namespace tercel::onnx
